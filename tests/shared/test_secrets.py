import pytest

from helm_tools.shared.secrets import is_secret, redact, secrets_in

SHAPED = ["sk-ant-" + "a1" * 15, "ghp_" + "Z9" * 18, "AKIA" + "Q7" * 8, "xoxb-1" + "2a" * 12]


@pytest.mark.parametrize("secret", SHAPED)
def test_common_shapes_are_found_and_redacted(secret):
    assert list(secrets_in(f"key = '{secret}'")) == [secret]
    assert redact(f"key = '{secret}'") == "key = '[redacted]'"


def test_a_known_value_and_a_password_in_an_address_are_redacted(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "plain-looking-value")
    assert redact("plain-looking-value at db://me:pw@host/db") == "[redacted] at db://me:[redacted]@host/db"


@pytest.mark.parametrize("text", ["sk-learn", "AKIA" + "IOSFODNN7EXAMPLE", "a" * 40, "dummy"])
def test_ordinary_text_is_left_alone(text):
    assert (secrets_in(text), redact(text)) == ({}, text)


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("GH_TOKEN", "x", True),
        ("PGPASSWORD", "x", True),
        ("DATABASE_URL", "postgres://me:pw@host/db", True),
        ("SSH_AUTH_SOCK", "/run/agent", False),
        ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "9000", False),
        ("GIT_AUTHOR_NAME", "Test", False),
    ],
)
def test_which_variables_a_run_may_not_store(name, value, secret):
    assert is_secret(name, value) is secret
