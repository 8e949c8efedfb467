"""Counts the lines of the package by the worst that a fault in them can do."""

from pathlib import Path

from measure import print_table

PACKAGE = Path(__file__).resolve().parents[1] / "theformalera"
PARTS = {
    "A wrong PROVED": ("core", "claims", "nodes", "catalog", "run/decision.py", "run/functions"),
    "A stale PROVED, or none reported": ("project", "run"),
    "A wrong FAILED": ("refute",),
    "An UNKNOWN": ("guess",),
}


def main():
    left, rows = set(PACKAGE.rglob("*.py")), []
    for worst, parts in PARTS.items():
        sizes = []
        for part in parts:
            files = {path for path in left if path.is_relative_to(PACKAGE / part)}
            left -= files
            sizes.append(sum(len(path.read_text().splitlines()) for path in files))
        named = ", ".join(f"`{part}` {size:,}" for part, size in zip(parts, sizes, strict=True))
        rows.append([worst, named, f"{sum(sizes):,}"])
    print_table(["At worst", "Lines in", "Total"], rows)


if __name__ == "__main__":
    main()
