from tests.config.conftest import site  # noqa: F401
