from tests.certificate.records import cli, record  # noqa: F401
