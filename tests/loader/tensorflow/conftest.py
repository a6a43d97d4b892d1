from harness.model_folders import layouts  # noqa: F401
