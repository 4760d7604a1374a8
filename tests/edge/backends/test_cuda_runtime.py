import pytest

from edge.backends.trt import cuda_runtime
from edge.errors import UserError


def test_real_library_has_every_function_that_we_call():
    try:
        library = cuda_runtime.load_library()
    except UserError:
        pytest.skip("needs the CUDA runtime library")
    assert library.cudaGetErrorString(1) == b"invalid argument"


def test_missing_library_names_the_cure(monkeypatch):
    monkeypatch.setattr(cuda_runtime, "LIBRARIES", ["libcudart.so.0"])
    with pytest.raises(UserError, match="nvidia-jetpack"):
        cuda_runtime.CudaRuntime()
