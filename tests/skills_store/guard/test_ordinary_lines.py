"""Lines of runbooks that have a credential's label and none of its substance, beside those that have both."""

import pytest

from skills_store.guard import MASK, mask, scan

KEY_ID = "A3F1E9C0B827D54E"
FINGERPRINT = f"4B2F9C71D03A58E6F7A1B2C4{KEY_ID}"
VALUE, HEX = "Xk3Lq9vT" + "2mZpQ8wR", "c91e07d4b3a85f62" + "10fe94ab7c3d5e68"
ORDINARY = {
    "an address": [
        "load -p /etc/x.cfg -u http://ckan:5000",
        'load --user "https://10.0.0.5:8443/api1"',
        "load -u jdbc:postgresql://db1:5432/orders",
        "Open https://host1:8443?email=me@example.com",
    ],
    "a variable": [
        "create role r login password $r_pwd;",
        "create role watch2 login password $pgwatch2_pwd;",
        "ALTER USER x IDENTIFIED BY &new_pwd2;",
        "PGPASSWORD=$k8s_pg_pw psql",
        "password = $cfg->db2_pw;",
        "login password $Pg12_Pwd",
    ],
    "a public key or its id": [
        f"signingkey = {KEY_ID}",
        f"signing_key: 0x{FINGERPRINT}",
        f"git config user.signingkey {FINGERPRINT.lower()}",
        f"gpg --export-secret-keys {FINGERPRINT}",
        f"ssh key: AAAAC3NzaC1lZDI1NTE5AAAAI{VALUE}",
    ],
    "an example that is bent to a format": [
        '"token": "1a2b3c4d-573f-4ea7-a67E-XAMPLETOKEN"',
        '"api_key": "9f3c7d21-573f-4ea7-PLACE-HOLDER"',
    ],
    "a regular expression": [
        r"grep -E 'secret:([a-zA-Z0-9\\]+/)*[a-zA-Z0-9/_+=.@-]+'",
        r"password: ^(?=.*[A-Z])(?=.*\d).{12,}$",
        r"secret:k8s-v2/([\w/+=.@-]+)-x9q",
        "secret:k8s-(prd|stg|qa2)-db9x",
        "secret:rds-db9x-.*-k8s",
        "secret:(foo1|bar2|k8s9x).*",
    ],
    "a secret's name": ["arn:aws:secretsmanager:ap-southeast-2:123456789012:secret:prod/db-Xk3Lq9"],
}


@pytest.mark.parametrize(("kind", "line"), [(kind, line) for kind, lines in ORDINARY.items() for line in lines])
def test_it_is_saved_and_repeated_as_it_is(kind, line):
    assert (scan(line), mask(line)) == ([], line), kind


def test_an_id_that_a_record_is_looked_up_by_is_only_a_warning():
    assert [each.level for each in scan(f'Upload.find_by_secret("{HEX}")')] == ["warning"]


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("load -u https://admin:{}@ckan:5000", VALUE),
        ("curl -u 12345:{} https://example.com", VALUE),
        ("password: {}", f"${VALUE}"),
        ("password: {}", "$q7lw2" + "zr9xk4t"),
        ("password: {}", "@Winter" + "2031"),
        ("signing_key: {}", HEX),
        ("signing_key: {}", FINGERPRINT.lower()),
        ("api_key = {}", KEY_ID),
        ("gpg --passphrase {}", KEY_ID),
        ("password: {}", "Xk3[Lq9]" + "vT2m+Zp"),
        ("password: {}", "^Xk3.*Lq9" + "vT2mZp$"),
        ("secret:{}", VALUE),
        ('User.find_by_token("{}")', VALUE),
    ],
)
def test_a_credential_that_resembles_one_of_them_is_still_refused(template, secret):
    assert [each.level for each in scan(template.format(secret))] == ["error"]
    assert mask(template.format(secret)) == template.format(MASK)
