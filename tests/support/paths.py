from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "samples/books"
DATA = ROOT.parent / "shared/data/yiddish"
