"""A post of each alerting tool. Alertmanager's and Grafana's follow their default templates; the others are assumed."""

BOT = "B0ALERTS"
RED, GREEN = "a30200", "2eb886"


def alertmanager(name, text="", *, firing=True):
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


def pagerduty(name, text="", *, firing=True):
    title = f"*{'Triggered' if firing else 'Acknowledged'}* <https://example.pagerduty.com/incidents/Q1|#4711>: {name}"
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": each}} for each in (title, text or "-")]
    labels = [{"type": "plain_text", "text": label} for label in ("Acknowledge", "Resolve")]
    buttons = [{"type": "button", "text": label, "action_id": label["text"]} for label in labels]
    return {"attachments": [{"blocks": [*blocks, {"type": "actions", "elements": buttons}]}]}


def datadog(name, text="", *, firing=True):
    title, link = f"{'Triggered' if firing else 'Recovered'}: {name}", "https://app.datadoghq.com/monitors/1"
    tags = [{"title": "Tags", "value": "env:prod, service:shop"}]
    return {"attachments": [{"title": title, "title_link": link, "text": text, "fields": tags}]}


TOOLS = (alertmanager, grafana, pagerduty, datadog)
