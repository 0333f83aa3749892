from tests.jobs.history.conftest import site  # noqa: F401
