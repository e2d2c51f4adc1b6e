"""Made-up credentials of the common kinds, built at run time, and the places where people paste them."""

import base64
import string
import textwrap
import uuid

ALNUM = string.ascii_letters + string.digits
URL_SAFE = ALNUM + "-_"
HEX = "0123456789abcdef"
UPPER = string.ascii_uppercase + string.digits

ANYWHERE = (
    "Use {} for the staging job.",
    "I rotated it, the new one is {}.",
    "```\nclient = Client('{}')\n```",
    "export SERVICE={}",
    "https://api.example.com/v1/items?page=2&t={}&sort=asc",
    '{{"settings": {{"value": "{}"}}}}',
    "| prod | `{}` |",
)
AS_KEY = (
    "The API key is {}.",
    "Use the token {} for staging.",
    "**Client secret:** `{}`",
    "export AWS_SECRET_ACCESS_KEY={}",
    "DD_API_KEY = '{}'",
    "const accessToken = `{}`;",
    "curl -H 'Authorization: Bearer {}' https://api.example.com",
    "curl -H 'X-Api-Key: {}' https://api.example.com",
    "vault login --token {}",
    "https://api.example.com/v1/items?api_key={}&sort=asc",
    '{{"routing_key": "{}", "event_action": "trigger"}}',
    '-d "{{\\"client_secret\\":\\"{}\\"}}"',
    "- name: SESSION_SECRET\n  value: {}",
    "DefaultEndpointsProtocol=https;AccountName=logs;AccountKey={};EndpointSuffix=core.windows.net",
)
AS_PASSWORD = (
    "The password for the admin account is {} and it expires in June.",
    "Log in as admin with password {}",
    "Password: {}",
    "DB_PASSWORD={}",
    "PGPASSWORD='{}' psql -h db",
    'connect(user="app", password="{}")',
    "mysql -u root -p{} orders",
    "curl -u deploy:{} https://ci.example.com",
    "postgres://app:{}@db.example.com:5432/orders",
    "redis://:{}@cache:6379/0",
    "Server=db;User Id=sa;Password={};Encrypt=true",
    '{{"user": "app", "password": "{}"}}',
    "<password>{}</password>",
    "CREATE USER app WITH PASSWORD '{}';",
)


def generated(random):
    """Yields (kind, secret, text): each kind once in each of its places."""

    def of(alphabet, length):
        return "".join(random.choices(alphabet, k=length))

    def encoded(size):
        return base64.b64encode(random.randbytes(size)).decode()

    def pem(label):
        lines = textwrap.wrap(encoded(400), 64)
        return "\n".join([f"-----BEGIN {label} KEY-----", *lines, f"-----END {label} KEY-----"])

    digits = string.digits
    marked = {
        "Slack bot": lambda: f"xoxb-{of(digits, 12)}-{of(digits, 13)}-{of(ALNUM, 24)}",
        "Slack user": lambda: f"xoxp-{of(digits, 12)}-{of(digits, 12)}-{of(digits, 13)}-{of(HEX, 32)}",
        "Slack app": lambda: f"xapp-1-A{of(UPPER, 10)}-{of(digits, 13)}-{of(HEX, 64)}",
        "Slack webhook": lambda: f"hooks.slack.com/services/T{of(UPPER, 9)}/B{of(UPPER, 9)}/{of(ALNUM, 24)}",
        "Skillbook": lambda: "skb_" + of(URL_SAFE, 42) + "A",
        "GitHub": lambda: f"gh{of('pousr', 1)}_{of(ALNUM, 36)}",
        "GitHub fine-grained": lambda: f"github_pat_{of(ALNUM, 22)}_{of(ALNUM, 59)}",
        "GitLab": lambda: "glpat-" + of(URL_SAFE, 20),
        "AWS key id": lambda: "AKIA" + of(UPPER, 16),
        "Google": lambda: "AIza" + of(URL_SAFE, 35),
        "OpenAI": lambda: "sk-proj-" + of(URL_SAFE, 120),
        "Anthropic": lambda: f"sk-ant-api03-{of(URL_SAFE, 93)}AA",
        "Hugging Face": lambda: "hf_" + of(string.ascii_letters, 34),
        "Stripe": lambda: "sk_live_" + of(ALNUM, 24),
        "SendGrid": lambda: f"SG.{of(URL_SAFE, 22)}.{of(URL_SAFE, 43)}",
        "Twilio": lambda: "SK" + of(HEX, 32),
        "npm": lambda: "npm_" + of(ALNUM, 36),
        "PyPI": lambda: "pypi-Ag" + of(URL_SAFE, 150),
        "Vault": lambda: "hvs." + of(URL_SAFE, 90),
        "DigitalOcean": lambda: "dop_v1_" + of(HEX, 64),
        "Telegram": lambda: f"{of(digits, 10)}:AA{of(URL_SAFE, 33)}",
        "JWT": lambda: f"eyJ{of(URL_SAFE, 33)}.eyJ{of(URL_SAFE, 80)}.{of(URL_SAFE, 43)}",
        "private key": lambda: pem(random.choice(["RSA ", "EC ", "OPENSSH ", ""]) + "PRIVATE"),
    }
    keys = {
        "hex key": lambda: of(HEX, random.choice([32, 40, 64])),
        "base64 key": lambda: encoded(random.choice([30, 32, 64])),
        "plain key": lambda: of(ALNUM, random.choice([20, 32])),
        "UUID key": lambda: str(uuid.UUID(int=random.getrandbits(128))),
    }
    passwords = {
        "password": lambda: of(ALNUM, random.randint(12, 24)),
        "lower-case password": lambda: of(string.ascii_lowercase + digits, 16),
        "password with signs": lambda: of(ALNUM + "!#$%^&*-_+", random.randint(12, 24)),
    }
    for kinds, places in ((marked, ANYWHERE), (keys, AS_KEY), (passwords, AS_PASSWORD)):
        for kind, make in kinds.items():
            for place in places:
                secret = make()
                if place.startswith("{{"):
                    secret = secret.replace("\n", "\\n")
                yield kind, secret, place.format(secret)
