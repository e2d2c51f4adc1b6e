"""Where a repository's files are on the web."""

import pytest

HUB, LAB = "https://github.com/team/books/blob/main", "https://gitlab.com/org/team/books/-/blob/main"


def table(url="git@example.com:team/books.git", more=""):
    return f'[git.team]\nurl = "{url}"\nscope = "C045EF6GH"\n{more}'


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://github.com/team/books", HUB),
        ("https://deploy:p@ss/w0rd@GitHub.com/team/books.git/", HUB),
        ("https://only-a-token@github.com/team/books.git", HUB),
        ("git@github.com:team/books.git", HUB),
        ("github.com-work:team/books", HUB),
        ("ssh://git@ssh.github.com:443/team/books.git", HUB),
        ("git@gitlab.com:org/team/books.git", LAB),
        ("https://oauth2:token@gitlab.com/org/team/books.git", LAB),
        ("ssh://git@gitlab.example.com:2222/team/books.git", "https://gitlab.example.com/team/books/-/blob/main"),
        ("http://gitlab.example.com:8080/team/books.git", "http://gitlab.example.com:8080/team/books/-/blob/main"),
        ("https://github.com/team/books.git?token=abc", None),
        ("git@example.com:team/books.git", None),
        ("git@github:team/books.git", None),
        ("github.com/team/books", None),
        ("/srv/github.com/team/books.git", None),
    ],
)
def test_it_is_worked_out_for_github_and_gitlab_without_the_login(load, url, expected):
    assert load(table(url)).git["team"].web_url_at("main") == expected


def test_the_branch_is_the_one_that_was_followed_and_the_setting_comes_first(load):
    hub = "git@github.com:team/books.git"
    assert load(table(hub)).git["team"].web_url_at("fix/#7").endswith("/blob/fix/%237")
    given = load(table(hub, 'web_url = "https://example.com/bücher/a%20b/"')).git["team"]
    assert given.web_url_at("main") == "https://example.com/b%C3%BCcher/a%20b"


@pytest.mark.parametrize(
    "value",
    [
        "",
        "example.com/books",
        "javascript:alert(1)",
        "https://",
        "https://a.b/c d",
        "https://a.b/c?token=hush",
        "https://a.b/c#top",
        "https://me:hush@a.b/c",
        "https://me:hush/x@a.b/c",
        "https://me:1/hush@a.b/c",
    ],
)
def test_a_bad_value_is_refused_and_not_shown(refusal, value):
    said = refusal(table(more=f'web_url = "{value}"'))
    assert "git.team.web_url" in said and "hush" not in said
