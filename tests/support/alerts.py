"""A post of each alerting tool. Alertmanager's and Grafana's follow their default templates; the others are assumed."""

BOT = "B0ALERTS"
RED, GREEN = "a30200", "2eb886"


def _linked(text, link):
    return f"{text}\n<{link}|Runbook>".strip() if link else text


def alertmanager(name, text="", *, firing=True, link=None):
    text = _linked(text, link)
    title = f"[{'FIRING:1' if firing else 'RESOLVED'}] {name} (shop warning)"
    link = "http://alertmanager.example.com/#/alerts?receiver=slack"
    return {"attachments": [{"title": title, "title_link": link, "text": text, "color": RED if firing else GREEN}]}


def grafana_row(name, text="", link=None):
    annotations = f" - summary = {text}\n" + (f" - runbook_url = <{link}>\n" if link else "")
    labels = f" - alertname = {name}\n - grafana_folder = Shop\n - severity = warning\n"
    return f"\nValue: A=1\nLabels:\n{labels}Annotations:\n{annotations}Source: <http://grafana.example.com/alerting/x/view>\n"


def grafana(name, text="", *, firing=True, link=None):
    title = f"[{'FIRING:1' if firing else 'RESOLVED'}] {name} Shop (warning)"
    body = f"**{'Firing' if firing else 'Resolved'}**\n{grafana_row(name, text, link)}"
    return {"attachments": [{"title": title, "text": body, "footer": "Grafana", "color": RED if firing else GREEN}]}


def grafana_group(firing, resolved=()):
    body = "**Firing**\n" + "".join(map(grafana_row, firing))
    body += "\n\n**Resolved**\n" + "".join(map(grafana_row, resolved)) if resolved else ""
    counts = f"FIRING:{len(firing)}" + (f", RESOLVED:{len(resolved)}" if resolved else "")
    return {"attachments": [{"title": f"[{counts}] Shop (warning)", "text": body, "color": RED}]}


def pagerduty(name, text="", *, firing=True, link=None):
    text = _linked(text, link)
    title = f"*{'Triggered' if firing else 'Acknowledged'}* <https://example.pagerduty.com/incidents/Q1|#4711>: {name}"
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": each}} for each in (title, text or "-")]
    labels = [{"type": "plain_text", "text": label} for label in ("Acknowledge", "Resolve")]
    buttons = [{"type": "button", "text": label, "action_id": label["text"]} for label in labels]
    return {"attachments": [{"blocks": [*blocks, {"type": "actions", "elements": buttons}]}]}


def datadog(name, text="", *, firing=True, link=None):
    text = _linked(text, link)
    title, link = f"{'Triggered' if firing else 'Recovered'}: {name}", "https://app.datadoghq.com/monitors/1"
    tags = [{"title": "Tags", "value": "env:prod, service:shop"}]
    return {"attachments": [{"title": title, "title_link": link, "text": text, "fields": tags}]}


def cloudwatch(name, text="", *, firing=True, link=None):
    """As Amazon Q posts an alarm."""
    console = "https://console.aws.amazon.com/cloudwatch/home?region=eu-west-1#alarmsV2:alarm/x"
    icon = ":rotating_light:" if firing else ":white_check_mark:"
    title = f"*<{console}|{icon} CloudWatch Alarm | {name} | eu-west-1 | Account: 123456789012>*"
    texts = (title, _linked(text, link) or "Threshold Crossed")
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": each}} for each in texts]
    fields = [f"*Alarm State*\n{'ALARM' if firing else 'OK'}", "*Namespace*\nAWS/SQS"]
    state = {"type": "section", "fields": [{"type": "mrkdwn", "text": each} for each in fields]}
    return {"attachments": [{"blocks": [*blocks, state]}]}


def alertmanager_by_cluster(name, text="", *, firing=True, link=None):
    return alertmanager(f"prod-eu-1: {name}", text, firing=firing, link=link)


def datadog_by_host(name, text="", *, firing=True, link=None):
    return datadog(f"{name} on host:web-1", text, firing=firing, link=link)


TOOLS = (alertmanager, grafana, pagerduty, datadog, cloudwatch, alertmanager_by_cluster)
SHAPES = (*TOOLS, datadog_by_host)
