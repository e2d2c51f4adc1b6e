"""What the bot says that it can do."""

from app.turn.outcomes import Answer


def help_answer(command: str, skills: int, *, has_model: bool) -> Answer:
    teach = "Tell me to save or change a skill, or say" if has_model else "Say"
    lines = [
        f"I keep the team's runbooks, which I call skills, and have {skills or 'none'} here. This is what I can do:",
        "- **Find one.** Mention me with the problem or the alert. I give the skill that fits, or say that none does.",
        "- **Follow up.** Ask more in the thread, such as “what was step 2?”.",
        f"- **Show one.** Send me `$name`. `{command} list` has all the names.",
        f"- **Learn one.** {teach} “save this” in a thread or with a `.md` file. `{command} new` opens a form.",
        "- **Stop.** Start a message with “stop” or “cancel”.",
        f"\n`{command} help` lists every command.",
    ]
    return Answer("\n".join(lines), "help")
