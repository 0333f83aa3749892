from tests.changes.conftest import router  # noqa: F401
