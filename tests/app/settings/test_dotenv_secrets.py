"""Which values of `.env` are masked."""

import pytest

from app.settings import secret_values
from skills_store.guard import mask

RANDOM, UUID = "Zq81LmXc04Tb" + "Ve77aQ9dKs2w", "9f3c7d21-573f-4ea7" + "-a67b-0c6f8b2d4a19"


@pytest.mark.parametrize(
    ("name", "template", "secret"),
    [
        ("LDAP_BIND_PW", "{}", "correcthorse"),
        ("smtp_pass", "{}", "correct horse battery"),
        ("DB_PASSWORD_ORDERS", "{}", "blue42horse"),
        ("STRIPE_KEY", "{}", "blue42horse"),
        ("GRAFANA_KEY", "{}", "blue-horse-staple-42"),
        ("BASIC_AUTH", "{}", "admin:correcthorse"),
        ("VAULT_SECRET_ID", "{}", UUID),
        ("ORDERS_DSN", "host=db user=bot password={}", "correcthorse"),
        ("ORDERS", "Server=db;User Id=bot;Password={};", "correcthorse"),
        ("API_TOKENS", f"{UUID},{{}}", RANDOM),
        ("ACME", "{}", f"ab/{RANDOM}=="),
        ("CACHE", "redis://:{}@cache:6379/0", "correcthorse"),
        ("PING_URL", "https://ping.example.com/{}", UUID),
        ("VENDOR", '{{"user": "bot", "password": "{}"}}', "blue42horse"),
    ],
)
@pytest.mark.parametrize("given", ["in the file", "by Compose", "in the file, and overridden"])
def test_a_secret_is_known_by_its_name_or_its_look(load, name, template, secret, given):
    value = template.format(secret)
    if given == "by Compose":
        settings = load(**{name: value})
    else:
        settings = load(dotenv=f"{name}='{value}'", **({name: "other"} if "overridden" in given else {}))
    assert mask(f"It said {secret} twice", secret_values(settings)) == "It said [redacted] twice"


def test_hosts_ids_paths_and_words_are_not_masked(load):
    ordinary = {
        "REGION": "eu-west-1",
        "DB_HOST": "orders-primary-01.db.example.com",
        "GRAFANA_URL": "https://grafana.example.com/d/overview",
        "JIRA_PROJECT_KEY": "PLATFORM",
        "AUTH_PROVIDER": "keycloak",
        "RABBITMQ_PASS": "rabbitmq",
        "TENANT_ID": UUID,
        "BASTION": "i-0a1b9c7d3e5f2a4b8",
        "LOG_BUCKET": "acme-logs-9f3c7d21573f4ea7",
        "IMAGE": f"ghcr.io/acme/app@sha256:{UUID.replace('-', '') * 2}",
        "AWS_SECRET_ID": "prod/orders/database",
        "DEPLOY_PRIVATE_KEY": "/etc/keys/deploy.pem",
        "PASSWORD_FILE": "secrets/password",
        "SKILLBOOK_SLACK__ALLOW__CHANNELS": "C012AB3CD,C08QX7K2M9Z",
    }
    secrets = secret_values(load(dotenv="".join(f"{name}={value}\n" for name, value in ordinary.items())))
    assert mask(text := "\n".join(ordinary.values()), secrets) == text
