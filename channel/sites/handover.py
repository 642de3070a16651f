"""What a site must stop sending, or send whole, when its canisters change owner."""

from collections.abc import Container

from channel.metrics.calendar import Calendar
from channel.plan.model import Plan
from channel.sites import export
from channel.sites.backlog import Backlog, write_scope
from channel.spool.commit import Commit
from channel.spool.home import Home


def note_departed(commit: Commit, site: Home, own: Container[str]) -> None:
    """Stop speaking for the resources of the canisters that have left."""
    departed = export.resources_by(site, lambda name: name not in own)
    if len(departed):
        departed = Backlog(departed).without(export.resources_by(site, own.__contains__)).changed
    write_scope(commit, site, "departed", departed)


def all_of(site: Home, plan: Plan, canisters: Container[str]) -> Backlog:
    """Everything that the site knows of these canisters."""
    calendar = Calendar(plan.timezone)
    spans = export.resources_by(site, canisters.__contains__)
    return Backlog.after(spans.mapped(calendar.hour, calendar.hour_end))
