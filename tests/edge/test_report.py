from dataclasses import replace

import pytest

from edge.sinks.log import CsvLog
from tests.edge.sinks import ROW
from tests.helpers import eventually

VERSION_1 = """time,label,score,fps,latency_p50_ms,latency_p95_ms,inference_ms,dropped,power_w,\
joules_per_frame,temperature_c,throttling,frames,elapsed_s,runtime\r
2026-01-01T00:00:01+00:00,cat,0.9,30,9,12,5,0,,,,,30,1,LiteRT int8\r
1970-01-01T00:00:02+00:00,cat,0.9,20,9,12,5,2,,,,,10,1.5,LiteRT int8\r
"""


def write_log(path, count=10):
    log = CsvLog(path, {"runtime": "<b>fast</b>"})
    for n in range(count):
        throttling = "throttled" if 3 <= n < 6 else "none"
        log.second(
            replace(
                ROW, elapsed_s=n + 1.0, power_w=4.0 + n % 2 * 2, temperature_c=50.0 + n, throttling=throttling
            )
        )
    log.close()
    eventually(lambda: log._file.closed)
    return path


def test_runs_stand_side_by_side_with_throttling_marked(cli, tmp_path):
    (tmp_path / "old.csv").write_text(VERSION_1, newline="")
    new, old = cli("report", write_log(tmp_path / "new.csv"), "old.csv", "--json").json["runs"]
    assert (new["fps"], new["power_w"], new["throttled_s"], new["max_temperature_c"]) == (30, 5, 3, 59)
    assert new["joules_per_frame"] == pytest.approx(5 / 30)
    assert (old["frames"], old["seconds"], old["dropped"], old["power_w"], old["throttled_s"]) == (
        40,
        1.5,
        2,
        None,
        None,
    )
    html = (tmp_path / "report.html").read_text()
    assert html.count("<svg") == html.count('class="marked"') == 4 and "Not measured: joules" in html
    assert "&lt;b&gt;fast" in html and "<script" not in html and "http:" not in html


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text + b"2026-01-01T00:00:03+00:00,caf\xc3",
        lambda text: text + bytes(300),
        lambda text: b"\xef\xbb\xbf" + text.replace(b",", b";").replace(b".", b","),
    ],
)
def test_a_torn_or_resaved_log_gives_the_same_figures(cli, tmp_path, spoil):
    path = write_log(tmp_path / "a.csv")
    whole = cli("report", path, "--json").json
    path.write_bytes(spoil(path.read_bytes()))
    assert cli("report", path, "--json").json == whole


def test_a_long_runs_parts_are_one_run_and_an_empty_log_is_passed_over(cli, tmp_path):
    log = CsvLog(tmp_path / "logs/a.csv", {}, cap_bytes=10_000)
    for n in range(30):
        log.second(replace(ROW, elapsed_s=n + 1.0, temperature_c=-3.5))
    log.close()
    eventually(lambda: log._worker.wait(1))
    CsvLog(tmp_path / "logs/a.csv", {}).close()
    (run,) = cli("report", "logs", "--json").json["runs"]
    assert len(list(tmp_path.glob("logs/*.csv"))) > 3 and (run["seconds"], run["max_temperature_c"]) == (
        30,
        -3.5,
    )


def test_mistakes_are_explained(cli, tmp_path):
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    assert cli("report", "other.csv").refused("not a camera log") and cli("report", "gone.csv").refused(
        "not a file"
    )
    assert cli("report", write_log(tmp_path / "a.csv"), "--out", "a.csv").refused(".html")
