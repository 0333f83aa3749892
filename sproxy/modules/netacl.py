"""Access lists from data that names no vendor. No date is written, whatever revision_date says."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sproxy.changes.netacl.policy import Filter, Policy, with_services
from sproxy.changes.options import ChangeOptions
from sproxy.context import DeviceContext
from sproxy.core.errors import SproxyError
from sproxy.modules._envelope import Envelope
from sproxy.modules._net_changes import load, not_loaded
from sproxy.plugins.function import trait


@trait("notes_effects")
def load_policy_config(
    ctx: DeviceContext,
    filters: Any = None,
    prepend: bool = True,
    pillar_key: str = "acl",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    merge_pillar: bool = True,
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
) -> Envelope:
    """Make each filter of the pillar, and of `filters`, exactly what its terms say.

    The device's other filters stay.

        sproxy 'edge*' netacl.load_policy_config test=true
    """

    def chosen() -> list[Filter]:
        return Policy(ctx, pillar_key, merge_pillar, pillarenv, saltenv).filters(
            filters, prepend, only_lower_merge
        )

    options = ChangeOptions(test, commit, save=save, revert_in=revert_in, verify=verify)
    return _load(ctx, chosen, revision_id, revision_no, options, debug)


@trait("notes_effects")
def load_filter_config(
    ctx: DeviceContext,
    filter_name: str,
    filter_options: Any = None,
    terms: Any = None,
    prepend: bool = True,
    pillar_key: str = "acl",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    merge_pillar: bool = True,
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
) -> Envelope:
    """Make one filter exactly its terms: those of the pillar, and `terms`.

    sproxy 'edge*' netacl.load_filter_config EDGE test=true
    """

    def chosen() -> list[Filter]:
        policy = Policy(ctx, pillar_key, merge_pillar, pillarenv, saltenv)
        return [policy.filter(filter_name, filter_options, terms, prepend, only_lower_merge)]

    options = ChangeOptions(test, commit, save=save, revert_in=revert_in, verify=verify)
    return _load(ctx, chosen, revision_id, revision_no, options, debug)


@trait("notes_effects")
def load_term_config(
    ctx: DeviceContext,
    filter_name: str,
    term_name: str,
    filter_options: Any = None,
    pillar_key: str = "acl",
    pillarenv: str | None = None,
    saltenv: str | None = None,
    merge_pillar: bool = True,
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
) -> Envelope:
    """Make one term exactly its fields. The filter's other terms stay, and a new one goes last.

    sproxy edge1 netacl.load_term_config EDGE web protocol=tcp destination_port=80 action=accept
    """

    def chosen() -> list[Filter]:
        policy = Policy(ctx, pillar_key, merge_pillar, pillarenv, saltenv)
        fields = with_services(term_fields, source_service, destination_service)
        return [policy.term(filter_name, filter_options, term_name, fields)]

    options = ChangeOptions(test, commit, save=save, revert_in=revert_in, verify=verify)
    return _load(ctx, chosen, revision_id, revision_no, options, debug, one_term=True)


def _load(
    ctx: DeviceContext,
    chosen: Callable[[], list[Filter]],
    revision_id: str | None,
    revision_no: str | None,
    options: ChangeOptions,
    debug: bool,
    one_term: bool = False,
) -> Envelope:
    from sproxy.changes.netacl.generate import generate

    try:
        made = generate(ctx.platform, chosen(), revision_id, revision_no, one_term)
    except SproxyError as exc:
        return not_loaded(ctx, exc)
    return load(ctx, lambda: made.text, options, debug, made.owns)
