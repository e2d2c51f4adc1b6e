import json

import pytest

from adapters.slack.rich_text.blocks import rich_blocks
from skills_store.procedures.placeholders import Placeholder, filled, placeholders_in, values_from, why_refused


def keys(*texts):
    return [each.key for each in placeholders_in(texts)]


def leaves(markdown):
    found = []
    json.loads(json.dumps(rich_blocks(markdown)), object_hook=lambda node: found.append(node) if "text" in node else 0)
    return found


SPELLINGS = ["$POD_NAME", "${POD_NAME}", "$pod_name", "<pod-name>", "<podName>", "<Pod name>", "{{ $labels.pod_name }}"]
PLACES = [
    "Open {} now.",
    "{}",
    "Run `logs {}`.",
    "```sh\nlogs {}\n```",
    "- Run:\n\n      logs {}",
    "| a |\n|-|\n| {} |",
]


@pytest.mark.parametrize("written", SPELLINGS)
@pytest.mark.parametrize("place", PLACES)
def test_each_spelling_is_shown_found_and_filled_anywhere(written, place):
    text = place.format(written)

    assert written in "".join(leaf["text"] for leaf in leaves(text))
    assert placeholders_in([text, "$POD_NAME"]) == [Placeholder("pod_name", written)]
    assert filled(text, {"pod_name": "web-1"}) == place.format("web-1")


def test_escaped_brackets_are_placeholders_too():
    assert (
        filled(r"\<pod\> in &lt;zone&gt; on $NODE\_NAME", {"pod": "a", "zone": "b", "node_name": "c"}) == "a in b on c"
    )


@pytest.mark.parametrize(
    "text",
    [
        "<details><summary>Why</summary>A<br>b <kbd>q</kbd></details>",
        "```xml\n<host>a</host>\n```",
        "<https://x.example> <ana@x.example> <@U123> <#C123> <!here>",
        "`awk '{print $1, $NF}'` `echo $? $@ $$ $(date) $HOME ${PATH} \\$LATER` costs $5",
        "`docker inspect -f '{{.Name}} {{range $key, $val := .Env}}{{$val}}{{end}}'`",
        "`jq '.[] | $item'` `db.find({$where: 1})` `${LIMIT:-5}`",
        "`List<String>` `cat <<EOF >out` `sort <in >out` shows `<none>`; press <Enter>",
        "```\nroot@web-1 # export mode=1 dir=/tmp\nls $mode ${dir}\n```",
        "```js\nlog(`${message}`)\n```",
        "```\nfor POD in a b; do echo $POD; done\nread -r LEFT RIGHT\necho $LEFT $RIGHT\n```",
    ],
)
def test_these_are_no_placeholders(text):
    assert keys(text) == []


@pytest.mark.parametrize(
    "text",
    [
        *["$TOKEN", "<password>", "$API_KEY", "${DB_PASS}", "<your api key>", "<apiKey>", "$GITHUB_PAT", "$SECRET"],
        *["{{ $labels.token }}", "$AWS_SECRET_ACCESS_KEY", "$PGPASSWORD", "--password <value>", "Bearer $VALUE"],
        *["Authorization: Basic $VALUE", "psql postgres://app:$VALUE@db/app", "curl -s -u admin:<value> db"],
        *["$AUTH_HEADER", "<mfa code>", "$API_KEYS", "$CONNECTION_STRING"],
    ],
)
def test_a_secret_is_never_asked_for_or_filled(text):
    everything = type("Everything", (dict,), {"get": lambda *_: "x"})(any="x")

    assert keys(f"`login {text}`") == []
    assert filled(text, everything) == text


def test_what_only_names_a_secret_is_asked_for():
    assert keys("<secret-name> $TOKEN_FILE <keyspace> <author>") == ["secret_name", "token_file", "keyspace", "author"]
    assert keys("`curl -u $NAME:$PASSWORD http://$HOST:$PORT/`") == ["name", "host", "port"]


def test_what_a_step_works_out_is_not_asked_for():
    assert keys('```\n$ export POD="$(pick -n $NS)"\n```', "`logs $POD` and `top <pod>`") == ["ns"]
    assert keys("`export ZONE=<your-zone>`", "`ls $ZONE`") == ["your_zone"]
    assert keys("`export ZONE=<zone>`", "`ls $ZONE -l pod=$POD --node=$node`") == ["zone", "pod", "node"]


def test_a_value_is_not_filled_in_its_turn():
    assert filled("`$ONE $TWO $TWOFOLD`", {"one": "$TWO", "two": r"\1"}) == r"`$TWO \1 $TWOFOLD`"


@pytest.mark.parametrize(
    "value", ["*a*", "_a_", "[a](https://x.example)", "<b>a</b>", "&amp;", "# a", "12. a", "- a", "a\\", "~~a~~", "a|b"]
)
def test_a_value_stays_text(value):
    for place in ("{}", "See {} now", "`{}`", "```\n{}\n```"):
        (leaf,) = leaves(filled(place.format("<it>"), {"it": value}))
        assert (leaf["type"], leaf["text"]) == ("text", place.format(value).strip("`\n"))
    assert filled("See <it>", {"it": value}, is_markdown=False) == f"See {value}"


@pytest.mark.parametrize("link", ["[Board](https://x.example/?q={})", "https://x.example/?q={}"])
@pytest.mark.parametrize("written", ["$POD", "<pod>", "{{ $labels.pod }}"])
def test_a_value_stays_one_part_of_an_address(link, written):
    (leaf,) = leaves(filled(link.format(written), {"pod": "a_b) c&d"}))

    assert leaf["url"] == "https://x.example/?q=a_b%29%20c%26d"


@pytest.mark.parametrize(
    ("written", "labels", "value"),
    [
        ("<pod-name>", {"pod": "a"}, "a"),
        ("<my-namespace>", {"namespace": "a"}, "a"),
        ("$NS", {"kube_namespace": "a"}, "a"),
        ("$MOUNT_POINT", {"mountpoint": "/var/lib"}, "/var/lib"),
        ("<value of instance label from alert>", {"instance": "web-1:9100"}, "web-1:9100"),
        ("<job-name>", {"job": "exporter", "job_name": "a"}, "a"),
        ("{{ $labels.job }}", {"job": "exporter", "job_name": "a"}, "exporter"),
        ("$JOB", {"job": "exporter", "job_name": "a"}, None),
        ("$NAMESPACE", {"namespace": "monitoring", "exported_namespace": "a"}, None),
        ("{{ $labels.pod }}", {"pod_name": "a"}, None),
        ("<new-pod>", {"pod": "a"}, None),
        ("$NAME", {"alertname": "A", "pod_name": "a"}, None),
        ("<host>", {"instance": "web-1:9100"}, None),
    ],
)
def test_a_label_fills_only_what_surely_means_it(written, labels, value):
    assert list(values_from(labels, placeholders_in([written])).values()) == ([value] if value else [])


@pytest.mark.parametrize(
    "value",
    [
        "",
        "a b",
        "-rf",
        "../etc",
        "a/..",
        "@file",
        "a\n",
        "ｗeb",
        "a" * 201,
        *(f"a{it}b" for it in ";|&$`'\"\\<>(){}[]*?!~#="),
    ],
)
def test_an_unsafe_label_fills_nothing(value):
    assert values_from({"pod": value}, [Placeholder("pod", "<pod>")]) == {}


@pytest.mark.parametrize(
    "value",
    ["a\nb", "a" * 201, "a`b", "a\u200bb", "a\x1b[2J", "our-own-secret-42", "ghp_" + "aB3dE9fG7hJ2kL5mN8pQ" * 2],
)
def test_these_values_are_refused_without_being_repeated(value):
    assert value not in why_refused(value, ["our-own-secret-42"])


@pytest.mark.parametrize("value", ["web-7d9f8b6c5-x2k4p", "two words", "10.0.0.7:9100", "Zürich"])
def test_an_ordinary_value_is_taken(value):
    assert why_refused(value, []) is None
