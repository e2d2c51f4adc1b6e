"""The pages and forms for a skill, put together: their buttons, forms and slash verbs."""

from collections.abc import Sequence

from app.access.permissions import Permissions
from app.access.resolver import AccessResolver
from app.chat.vocabulary import Directory
from app.feature import Feature, OnClick, OnOpen, OnSubmit, Verb
from app.review.feature import ReviewFeature
from app.screens.draft_form import DraftForm, DraftForms, OpenDraft
from app.screens.editor import EditForm, Editor, EditSkill, New, NewForm, Replace, ReplaceForm, SectionsForm
from app.screens.finder import SkillFinder
from app.screens.forms import ChangeForms
from app.screens.history import HistoryPages, ShowHistory, ShowRevision
from app.screens.paging import number_in, paged_verb
from app.screens.proposals import ListPending, ProposalPages, Review
from app.screens.sections import name_and_section
from app.screens.skills import Show, ShowList, SkillPages
from app.skills.library import Library
from app.skills.policy import ChangePolicy
from state.db.database import Database


class ScreensFeature(Feature):
    def __init__(
        self,
        *,
        database: Database,
        directory: Directory,
        permissions: Permissions,
        resolver: AccessResolver,
        library: Library,
        policy: ChangePolicy,
        secrets: Sequence[str],
        review: ReviewFeature,
    ) -> None:
        finder = SkillFinder(library=library, directory=directory)
        skills = SkillPages(
            database=database, directory=directory, library=library, policy=policy, finder=finder, secrets=secrets
        )
        past = HistoryPages(database=database, library=library, finder=finder, secrets=secrets)
        self.proposal_pages = waiting = ProposalPages(
            database=database, permissions=permissions, reviews=review.reviews, proposals=review.proposals
        )
        self.change_forms = forms = ChangeForms(
            resolver=resolver, policy=policy, requests=review.requests, secrets=secrets
        )
        self.editor = editor = Editor(finder=finder, forms=forms, secrets=secrets)
        self.draft_forms = drafts = DraftForms(
            database=database, resolver=resolver, library=library, policy=policy, editor=editor, forms=forms
        )
        self.buttons = [
            OnOpen(ShowList, lambda access, it: skills.listing(access, it.page)),
            OnOpen(Show, lambda access, it: skills.show(access, it.name, it.section, it.page)),
            OnOpen(ShowHistory, lambda access, it: past.history(access, it.name, it.page, it.earlier)),
            OnOpen(ShowRevision, lambda access, it: past.revision(access, it.revision, it.page)),
            OnOpen(ListPending, lambda access, it: waiting.pending(access, it.page)),
            OnClick(Review, show=waiting.review),
            OnOpen(New, lambda access, it: drafts.as_typed(access, it.draft)),
            OnOpen(EditSkill, lambda access, it: editor.edit(access, it.name, it.section, it.part)),
            OnOpen(Replace, lambda access, it: editor.replace(access, it.name)),
            OnClick(OpenDraft, show=lambda click, it: drafts.open(click.user, it.work)),
        ]
        self.forms = [
            *(OnSubmit(form, forms.submit) for form in (NewForm, EditForm, SectionsForm, ReplaceForm)),
            OnSubmit(DraftForm, drafts.submit),
        ]
        self.verbs = [
            paged_verb("list", "the skills here", skills.listing),
            Verb(
                "show NAME",
                "one skill; add a heading to start there",
                lambda access, words: skills.show(access, *name_and_section(words)),
            ),
            Verb("search WORDS", "the best matches", lambda access, words: skills.search(access, " ".join(words))),
            Verb(
                "history NAME",
                "its revisions, to view or restore; a deleted skill's too",
                lambda access, words: past.history(access, words[0], number_in(words[1:])),
            ),
            paged_verb("pending", "the proposals that wait", waiting.pending),
            Verb("new", "add a skill", lambda access, words: editor.new(access, "-".join(words).lower())),
            Verb(
                "edit NAME",
                "change one; add a heading for that section",
                lambda access, words: editor.edit(access, *name_and_section(words)),
            ),
        ]
