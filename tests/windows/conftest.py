"""gpuwhy.exe under Wine. scripts/test-windows builds it, and runs these."""

import pytest
from support import wine


@pytest.fixture
def exe():
    if not wine.is_installed() or not wine.PROGRAM.exists():
        pytest.skip("needs Wine and gpuwhy.exe; run scripts/test-windows")
    return lambda *arguments, **options: wine.run(wine.PROGRAM, *arguments, **options)
