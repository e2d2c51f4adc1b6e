"""The files that `skillbook init` writes."""

import json
from collections.abc import Sequence

SECRETS = """\
# Secrets. Keep this file out of version control.

# From the Slack app's OAuth & Permissions page (xoxb-...).
SLACK_BOT_TOKEN=
# For Socket Mode: Basic Information > App-Level Tokens, with the scope connections:write (xapp-...).
SLACK_APP_TOKEN=
# For HTTP mode: Basic Information > Signing Secret.
SLACK_SIGNING_SECRET=

# The key of the provider in model.name.
ANTHROPIC_API_KEY=
OPENAI_API_KEY=
GOOGLE_API_KEY=
AZURE_OPENAI_API_KEY=
AZURE_OPENAI_ENDPOINT=
# bedrock: finds AWS's usual credentials, or takes a Bedrock API key.
AWS_REGION=
AWS_BEARER_TOKEN_BEDROCK=
# google-cloud: (Vertex AI) finds application default credentials.
GOOGLE_CLOUD_PROJECT=
GOOGLE_CLOUD_LOCATION=

# The key of the server at model.base_url, if it needs one. It gets none of the keys above.
MODEL_API_KEY=
"""


def starter_settings(users: Sequence[str], groups: Sequence[str]) -> str:
    from app.settings.sections import DEFAULT_SEARCH_MODEL

    return f"""\
# Skillbook's settings. `skillbook doctor` checks them; docs/reference/settings.md lists every key.
# Secrets go in .env beside this file, or in the environment.

scope = "channel"  # who shares a set of skills: channel | user | adapter | agent
data_dir = "data"

[model]
# With no model, the bot gives the skill that fits, or says that it has none.
# name = "anthropic:<model>"  # or openai:, bedrock:, google:, google-cloud: or azure:; see docs/models.md
# base_url = "http://127.0.0.1:11434/v1"  # any Chat Completions server; name is then that server's own

[search]
# Finds skills by meaning as well as by words. A hub id, which is fetched once, or a folder. Remove it for words alone.
model = "{DEFAULT_SEARCH_MODEL}"

[slack]
mode = "socket"  # socket needs no public address; http needs http.public_url
# Who may change skills, by member id (U...) and user group id (S...). With nobody, skills are read-only.
approvers = {{ users = {json.dumps(list(users))}, groups = {json.dumps(list(groups))} }}
# Who may talk to the bot. Empty lists mean any channel that it is invited to, and any full member.
# allow = {{ channels = [], users = [], groups = [], dms = true, guests = false, external = false }}

[skills]
enabled = true
# write_policy = "approvers"  # auto | approvers | off
"""
