"""Access lists from data that names no vendor. The pillar is read only with merge_pillar."""

from __future__ import annotations

from typing import Any

from sproxy.changes.netacl.policy import Filter, Policy, with_services
from sproxy.changes.options import ChangeOptions, in_seconds, intent_of, owned_of
from sproxy.context import DeviceContext
from sproxy.states.engine.candidate import Candidate, Piece, config_state


@config_state
def managed(
    ctx: DeviceContext,
    name: str,
    filters: Any = None,
    prepend: bool = True,
    pillar_key: str = "acl",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    merge_pillar: bool = False,
    only_lower_merge: bool = False,
    revision_id: str | None = None,
    revision_no: str | None = None,
    revision_date: bool = True,
    revision_date_format: str = "%Y/%m/%d",
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    *,
    revert_in: str | None = None,
    verify: str | None = None,
    save: bool | None = None,
) -> Candidate:
    """Make each of these filters exactly what its terms say. The device's other filters stay."""
    found = Policy(ctx, pillar_key, merge_pillar, pillarenv, saltenv).filters(
        filters, prepend, only_lower_merge
    )
    options = _options(commit, save, revert_in, verify)
    return _candidate(ctx, found, revision_id, revision_no, options, debug)


@config_state
def filter(
    ctx: DeviceContext,
    name: str,
    filter_name: str,
    filter_options: Any = None,
    terms: Any = None,
    prepend: bool = True,
    pillar_key: str = "acl",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    merge_pillar: bool = False,
    only_lower_merge: bool = False,
    revision_id: str | None = None,
    revision_no: str | None = None,
    revision_date: bool = True,
    revision_date_format: str = "%Y/%m/%d",
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    *,
    revert_in: str | None = None,
    verify: str | None = None,
    save: bool | None = None,
) -> Candidate:
    """Make one filter exactly these terms."""
    policy = Policy(ctx, pillar_key, merge_pillar, pillarenv, saltenv)
    found = [policy.filter(filter_name, filter_options, terms, prepend, only_lower_merge)]
    options = _options(commit, save, revert_in, verify)
    return _candidate(ctx, found, revision_id, revision_no, options, debug)


@config_state
def term(
    ctx: DeviceContext,
    name: str,
    filter_name: str,
    term_name: str,
    filter_options: Any = None,
    pillar_key: str = "acl",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    merge_pillar: bool = False,
    revision_id: str | None = None,
    revision_no: str | None = None,
    revision_date: bool = True,
    revision_date_format: str = "%Y/%m/%d",
    test: bool = False,
    commit: bool = True,
    debug: bool = False,
    source_service: Any = None,
    destination_service: Any = None,
    *,
    revert_in: str | None = None,
    verify: str | None = None,
    save: bool | None = None,
    **term_fields: Any,
) -> Candidate:
    """Make one term exactly these fields. The filter's other terms stay."""
    policy = Policy(ctx, pillar_key, merge_pillar, pillarenv, saltenv)
    fields = with_services(term_fields, source_service, destination_service)
    found = [policy.term(filter_name, filter_options, term_name, fields)]
    options = _options(commit, save, revert_in, verify)
    return _candidate(ctx, found, revision_id, revision_no, options, debug, one_term=True)


def _options(
    commit: bool, save: bool | None, revert_in: str | None, verify: str | None
) -> ChangeOptions:
    timer = in_seconds(revert_in)
    return ChangeOptions(commit=commit, save=save, revert_in=timer, verify=verify or None)


def _candidate(
    ctx: DeviceContext,
    filters: list[Filter],
    revision_id: str | None,
    revision_no: str | None,
    options: ChangeOptions,
    debug: bool,
    one_term: bool = False,
) -> Candidate:
    from sproxy.changes.netacl.generate import generate

    made = generate(ctx.platform, filters, revision_id, revision_no, one_term)
    intent_of(ctx, [made.text], options)
    owned = owned_of(ctx, made.owns)
    return Candidate(lambda: Piece(made.text), options, debug, owned=owned, text=made.text)
