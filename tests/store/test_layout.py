import re
from pathlib import Path

import heedful


def test_nothing_outside_the_inbox_reaches_for_its_database():
    """import-linter sees imports, and not attributes."""
    root = Path(heedful.__file__).parent
    reaching = [path for path in root.rglob("*.py") if re.search(r"inbox\.database\b", path.read_text())]
    assert reaching == []
