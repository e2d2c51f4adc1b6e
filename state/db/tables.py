"""The schema. A change here needs a migration in `migrations/versions`. Times are Unix seconds."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
)


class FreeText(TypeDecorator[str]):
    """Text that a person typed. PostgreSQL cannot hold a NUL."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


metadata = MetaData()
Serial = BigInteger().with_variant(Integer, "sqlite")
SortedByBytes = Text().with_variant(Text(collation="C"), "postgresql")  # so that its index finds a prefix


def _partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


inbox = Table(
    "inbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("asker", Text),  # set when the work is a turn
    Column("stored_at", Double, nullable=False),
    Column("owner", Text),
    Column("rank", Integer, nullable=False, server_default="0"),
    Column("crashes", Integer, nullable=False, server_default="0"),
    Column("stopped", Text),
    Column("finished_at", Double),
    Column("outcome", Text),
    Column("payload", Text),
    Column("checkpoint", Text),
    Column("restored", Boolean, nullable=False, server_default=false()),  # from a backup, so perhaps done since
    _partial_index("inbox_open", "channel", "thread", where="finished_at IS NULL"),
    Index("inbox_by_time", "stored_at"),
    sqlite_autoincrement=True,
)

threads = Table(
    "threads",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("thread", Text, primary_key=True),
    Column("joined", Boolean, nullable=False),
    Column("untrusted", Boolean, nullable=False),
    Column("prefers", Text),  # the scope that was chosen here, of two that have a skill of one name
)

posts = Table(
    "posts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("subject", Text, index=True),  # the approval that this is a card of
    Column("channel", Text, nullable=False),
    Column("thread", Text, index=True),
    Column("ts", Text, nullable=False),  # empty if migration 0010 knew only what it answered, which is then `thread`
    Column("at", Double, nullable=False),
    Column("recheck_at", Double),  # when to look for a duplicate, if its work was resumed
    Column("skills", Text),  # the names of those that it gave, as JSON
    Column("is_alert_card", Boolean, nullable=False, server_default=false()),
    _partial_index("posts_to_recheck", "recheck_at", where="recheck_at IS NOT NULL"),
)

channels = Table(
    "channels",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("team", Text),
    Column("pattern", Text),
)

setups = Table(
    "setups",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("version", BigInteger, nullable=False, index=True),  # counted over all channels
    Column("body", Text, nullable=False),
)

aliases = Table(
    "aliases",
    metadata,
    Column("id", Text, primary_key=True),
    Column("first_id", Text, nullable=False),
    Column("at", Double, nullable=False),
)

scopes = Table(
    "scopes",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("version", BigInteger, nullable=False),
)

revisions = Table(
    "revisions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("number", Integer),  # none while the file is staged and not yet in place
    Column("action", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("approver", Text),
    Column("at", Double, nullable=False),
    Column("reason", FreeText),
    Column("digest", Text),
    Column("base", Text),
    Column("key", Text, unique=True),
    Column("work", Text, index=True),
    Column("proposal", Text),
    Column("origin", Text),
    Column("staged", Text),
    Column("from_scope", Text),
    Column("from_name", Text),
    Column("content", LargeBinary),
    Column("skill", BigInteger),
    Column("series", BigInteger),
    Column("files", Text),  # its supporting files, as JSON
    Column("guidance", Text),  # equal for texts that tell a reader the same; none until it is first needed
    Column("checked_at", Double),  # its head's, once a later revision has replaced it
    Index("revisions_by_name", "scope", "name", "series", "number", unique=True),
    _partial_index("revisions_pending", "scope", where="number IS NULL"),
    _partial_index("revisions_moved", "from_scope", where="from_scope IS NOT NULL"),
    sqlite_autoincrement=True,  # a button may outlive a purged revision, so no id is used twice
)

heads = Table(
    "heads",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("number", Integer, nullable=False),
    Column("digest", Text),  # none once deleted
    Column("at", Double, nullable=False),
    Column("files", Text),
    Column("checked_at", Double),  # when its text was written or found still correct, if that was not `at`
)

vectors = Table(
    "vectors",
    metadata,
    Column("digest", Text, primary_key=True),  # of a skill's file
    Column("model", Text, primary_key=True),
    Column("numbers", LargeBinary, nullable=False),
)

approvals = Table(
    "approvals",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key", SortedByBytes, nullable=False, unique=True),
    Column("work", Text, nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("author", Text, nullable=False, index=True),
    Column("channel", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("announced", Boolean, nullable=False),
    Column("reopened", Boolean, nullable=False),
    Column("thread", Text),
    Column("decider", Text),
    Column("note", FreeText),
    Column("scope", Text),  # this and the next two are what some kinds are looked up by
    Column("name", Text),
    Column("card", Text, index=True),
    Column("details", Text, nullable=False),  # its kind's other fields, as JSON
    Column("before", LargeBinary),  # a skill's texts come last, so that SQLite reads the others without them
    Column("after", LargeBinary),
    Index("approvals_open", "announced", "scope", "name"),
    Index("approvals_by_skill", "scope", "name"),
)

drafts = Table(
    "drafts",
    metadata,
    Column("work", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("content", Text, nullable=False),
)

quotes = Table(
    "quotes",
    metadata,
    Column("message", Text, primary_key=True),
    Column("work", Text, primary_key=True),
    Column("at", Double, nullable=False),
)

outputs = Table(
    "outputs",
    metadata,
    Column("job", Text, primary_key=True),  # the key of the work that ran the tool, with which its posts' keys start
    Column("step", Text, primary_key=True),
    Column("work", Text, nullable=False, index=True),  # deleting the message with this key erases it
    Column("channel", Text, nullable=False, index=True),
    Column("thread", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("call", FreeText, nullable=False),
    Column("ending", FreeText, nullable=False),
    Column("text", FreeText),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("event", Text, nullable=False),
    Column("actor", Text),
    Column("approver", Text),
    Column("scope", Text),
    Column("name", FreeText),
    Column("detail", FreeText),
)

turns = Table(
    "turns",
    metadata,
    Column("key", Text, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("channel", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("unanswered", Boolean, nullable=False),
    Column("question", FreeText),
    Column("answered", Boolean),  # a question, from a skill; none if an earlier release wrote the row
    Column("flagged_at", Double),  # when someone first said that it was wrong
    _partial_index("turns_asked", "channel", "at", where="question IS NOT NULL"),
    _partial_index("turns_counted", "channel", "at", "answered", "unanswered", where="answered IS NOT NULL"),
    _partial_index("turns_flagged", "channel", "flagged_at", where="flagged_at IS NOT NULL"),
)

reads = Table(
    "reads",
    metadata,
    Column("turn", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("revision", BigInteger),  # the one that was read, wherever its skill has gone since
)

alerts = Table(
    "alerts",
    metadata,
    Column("key", Text, primary_key=True),  # of the alert's message
    Column("position", Integer, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("name", FreeText, nullable=False),  # empty once its message is deleted
    Column("scope", Text),
    Column("skill", Text),
    Index("alerts_by_channel", "channel", "outcome", "at"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("thread", Text),  # none if its card is in the channel itself
    Column("card", Text),  # its `ts`; none until it is posted, and once it is deleted
    Column("timeline", Text),  # the `ts` of that post, so that a purge can reach it
    Column("scope", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("revision", Integer),
    Column("revision_id", BigInteger, index=True),
    Column("section", FreeText, nullable=False),
    Column("heading", FreeText, nullable=False),
    Column("alert", Text, index=True),  # the key of the alert's message
    Column("owner", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("at", Double, nullable=False),
    Column("active_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("drift", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("drawn", Integer, nullable=False),
    Column("preface", FreeText, nullable=False),
    Column("steps", Text, nullable=False),  # as JSON
    Index("runs_by_channel", "channel", "at"),
    _partial_index("runs_ended", "channel", "ended_at", "status", "at", where="ended_at IS NOT NULL"),
    _partial_index("runs_to_draw", "id", where="version != drawn"),
)

OPEN_TO_DO = "kind = 'to-do' AND closed_by IS NULL"  # a query must spell it so, or it cannot use the index
run_events = Table(
    "run_events",
    metadata,
    Column("run", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("id", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("by", Text),
    Column("step", Integer),
    Column("name", FreeText, nullable=False),
    Column("closed_by", Text),
    Column("closed_at", Double),
    Column("text", FreeText, nullable=False),
    _partial_index("run_events_to_do", "run", where=OPEN_TO_DO),
)

schedules = Table(
    "schedules",
    metadata,
    Column("id", Text, primary_key=True),
    Column("channel", Text, nullable=False, index=True),
    Column("maker", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("revision_id", BigInteger),
    Column("section", FreeText, nullable=False),
    Column("times", Text, nullable=False),
    Column("is_check", Boolean, nullable=False),
    Column("look_for", FreeText, nullable=False),
    Column("at", Double, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("wake_at", Double, index=True),
    Column("state", Text, nullable=False),
    Column("run", Text),
)

firings = Table(
    "firings",
    metadata,
    Column("schedule", Text, primary_key=True),
    Column("at", Double, primary_key=True),  # when it was due
    Column("outcome", Text, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("owner", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("proposes", Boolean, nullable=False, server_default=false()),
)

git_remotes = Table(
    "git_remotes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("scope", Text, primary_key=True),
    Column("round", BigInteger, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double, nullable=False),
    Column("tip", Text),
    Column("push_tip", Text),
    Column("built", Text),
    Column("pushed", Text),
    Column("notes", BigInteger, nullable=False),
    Column("problems", Text),
    Column("failures", Integer, nullable=False, server_default="0"),  # rounds in a row
    Column("failing_since", Double),
    Column("commits", Text),  # the ids of those that this database made for `push_to`
    Column("target", Text),  # a digest of the address that new skills go to
    Column("connected", BigInteger, nullable=False, server_default="0"),  # the last revision from before that
    Column("branch", Text),
)

git_files = Table(
    "git_files",
    metadata,
    Column("key", Text, primary_key=True),
    Column("revision", BigInteger, primary_key=True),
    Column("remote", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("path", Text),
    Column("blob", Text),
    Column("files", Text),
    Column("ahead", Boolean, nullable=False),
    Column("agreed", BigInteger, nullable=False),
    Column("waits", Boolean, nullable=False),
    Column("gone", Boolean, nullable=False),
    Column("purged", Boolean, nullable=False),
    Column("blobs", Text, nullable=False),
    Column("texts", Text),  # last, so that SQLite reads the others without it
    Index("git_files_by_revision", "revision"),
)

git_lags = Table(
    "git_lags",
    metadata,
    Column("revision", BigInteger, primary_key=True),  # any of the skill's, since a rename takes them all along
    Column("remote", Text, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("since", Double, nullable=False),
    Column("conflict", Text),  # its proposal
)

purges = Table(
    "purges",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("names", Text, nullable=False),  # this and the next two are JSON lists
    Column("origins", Text),  # none if only its names are known
    Column("marks", Text, nullable=False),
)

handovers = Table(
    "handovers",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("channel", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("payload", Text, nullable=False),
)
