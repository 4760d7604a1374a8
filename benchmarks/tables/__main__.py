"""python -m benchmarks.tables"""

from benchmarks.tables.fill import filled, pages

for path in pages():
    path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
