import pytest

from helm_tools.shared.secrets import is_secret, redact, redacted, secrets_in, what_is_redacted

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
    "password",
    [
        *("{password}", "{{password}}", "{quote(cfg['pw'])}", "${DB_PASS}", "${PW:-x}", "$PGPASSWORD", "$2"),
        *("#{password}", "$(cat_pw)", "<password>", "%s", "%(pw)s", "%DB_PASS%", '"+pw+"', "'.$pw.'"),
        *("password", "PASSWORD", "DB_PASSWORD", "your-password", "changeme", "***", "xxx", "...", "secret"),
    ],
)
def test_what_stands_for_a_password_stays_as_written(password):
    text = f"postgres://user:{password}@db/shop"
    assert (redact(text), what_is_redacted(text)) == (text, "")


@pytest.mark.parametrize(
    "text",
    [
        "ghp_" + "x" * 36,
        "sk-ant-api03-your-key-goes-here-please",
        "xoxb-" + "0" * 12 + "-" + "0" * 12,
        "glpat-EXAMPLE" + "a" * 20,
        "-----BEGIN " + "PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC...",
        "postgres://postgres:postgres@localhost",
        "http://localhost:8000?email=me@shop.test",
        '["http://localhost:8000","me@shop.test"]',
        "Set it to your-api-key-here, in the mode authorization_code",
    ],
)
def test_an_example_of_any_shape_stays_as_written(text, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "your-api-key-here")
    monkeypatch.setenv("AUTH_MODE", "authorization_code")
    assert (redact(text), secrets_in(text)) == (text, {})


@pytest.mark.parametrize("password", ["hunter2", "p{a}ss9x", "$3cr3t!", "%40bc%21", "password1", "8080"])
def test_a_password_that_only_resembles_a_placeholder_is_marked(password):
    assert redact(f"db://me:{password}@host") == "db://me:[redacted]@host"
    assert what_is_redacted(f"db://me:{password}@host") == "a password in an address"


@pytest.mark.parametrize("value", ['{"id": "a\\\\b", "key": "é"}', "https://k3y@errors.example.org/1"])
def test_a_known_value_is_found_wherever_it_stands_in_data(value, monkeypatch):
    monkeypatch.setenv("SHOP_CREDENTIALS", value)
    assert redacted({value: (f"is {value}", 1)}) == {"[redacted]": ["is [redacted]", 1]}


@pytest.mark.parametrize("sign", "+- ")
def test_a_private_key_in_a_diff_leaves_its_lines(sign):
    lines = ["-----BEGIN " + "PRIVATE KEY-----", "QUJD" * 16, "QUJD" * 16, "-----END PRIVATE KEY-----"]
    shown = redact("".join(f"{sign}{line}\n" for line in lines)).splitlines()
    assert shown == [f"{sign}[redacted]", sign, sign, sign + lines[-1]]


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
