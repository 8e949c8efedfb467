from pathlib import Path

from shell_support import write

from theformalera.project.claims import ClaimId, Listing
from theformalera.run.spec_index import SpecIndex

SOURCES = {
    "k.py": "node('own@1:x'), node('borrowed@1:x'), 'idle@1'",
    "a.py": "node('org/b@1:x')",
    "b.py": "node('a@1:x')",
    "idle.py": "",
    "own.py": "",
}
SPECS = {"k.py": "own@1", "a.py": "a@1", "b.py": "org/b@1", "idle.py": "idle@1", "own.py": "own@1"}


def test_a_claim_needs_the_files_of_the_specs_that_it_reaches_and_does_not_have():
    write(Path.cwd(), SOURCES)
    listings = {Path(f): Listing(Path(f), (), (s,), ("borrowed@1",)) for f, s in SPECS.items()}
    listings[Path("lent.py")] = Listing(Path("lent.py"), (), ("borrowed@1",))
    index, claim = SpecIndex(listings), ClaimId(Path("k.py"), 0, "k", "k.py", 1, "a@1:x")
    needed = index.needed(claim)
    assert needed == [Path("a.py"), Path("b.py")]
    assert index.unrelated(claim, needed) == [Path("idle.py"), Path("own.py"), Path("lent.py")]
