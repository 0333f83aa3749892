"""What a remote caller may pass to each built-in function. Whatever is not listed is refused.

A word is a parameter, or a key of the function's `**kwargs`:

    name         plain data, which the function never reads as a path, a template or a pattern
    !name        refused
    name:file    a salt:// file that `api: files` lists
    name:sls     SLS names
    name:word    letters, digits, dots and dashes, for a part of a file's name
    name:regex   a regular expression that cannot backtrack
    name:answers a map of replies, whose keys are such regular expressions
    name:call    another function with its arguments, checked like a call of its own
    name:getter  a NAPALM method that only reads
    name:vars    template variables, which must not replace the template's own
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType

#: Functions that no remote caller may run, and why.
REFUSED: Mapping[str, str] = MappingProxyType(
    {
        "config.get": "it reads the server's config",
        "config.option": "it reads the server's config",
        "grains.filter_by": "its patterns could guess at a secret grain",
        **dict.fromkeys(
            (
                "napalm.config_filter_lines",
                "napalm.config_find_lines",
                "napalm.config_lines_w_child",
                "napalm.config_lines_wo_child",
            ),
            "its patterns could guess at a secret in the config; use net.config",
        ),
        "napalm.scp_get": "it writes files on the server",
        "napalm.scp_put": "it reads any file or folder on the server",
        "net.backup": "it writes files on the server",
        "net.restore": "it reads backups on the server",
        "net.save_config": "it writes files on the server",
        "netbox.filter": "it reads NetBox with the server's token",
        "netbox.get": "it reads NetBox with the server's token",
        "netmiko.call": "some of netmiko's methods open files on the server",
        "nornir.task": "it runs any Python function on the server",
        "state.single": "a state's arguments can name any template or function",
    }
)

_COMMIT = "test commit"
_ANSWERS = "answers:answers"
_LOAD = f"{_COMMIT} {_ANSWERS}"
_TIMED = f"{_LOAD} debug replace commit_in commit_at revert_in revert_at saltenv save verify:call"
_EDIT = f"{_LOAD} debug replace append_if_not_found prepend_if_not_found show_changes source !path"
_VARIABLES = "context:vars defaults:vars template_engine"
_SEND = "read_timeout use_textfsm strip_prompt strip_command normalize cmd_verify"
_SNMP = f"chassis_id community contact location {_LOAD}"
_MERGE = "merge_config merge_path:file saltenv"
_DIFF = "candidate_path:file running_path:file"
_ACL = (
    "pillar_key pillarenv saltenv merge_pillar revision_id revision_no revision_date "
    f"revision_date_format {_COMMIT} debug revert_in save verify:call"
)
_STATE = "saltenv !pillar"

ALLOWED: Mapping[str, str] = MappingProxyType(
    {
        "bgp.config": "group neighbor",
        "bgp.neighbors": "neighbor",
        "check.all": "wait",
        "check.bgp": "neighbors ignore min_prefixes wait",
        "check.config": "lines present absent !regex",
        "check.interfaces": "up ignore wait",
        "check.lldp": "links strict wait",
        "check.ntp": "servers max_offset wait",
        "check.version": "allowed",
        "cmd.run": "cmd cwd stdin ignore_retcode",
        "cmd.run_all": "cmd cwd stdin ignore_retcode",
        "event.send": "tag data kwargs",
        "grains.equals": "key value",
        "grains.get": "key default !delimiter",
        "grains.has_value": "key",
        "grains.item": "keys default !delimiter",
        "grains.items": "",
        "grains.ls": "",
        "iosconfig.clean": "config path:file saltenv",
        "iosconfig.diff_text": f"candidate_config running_config {_DIFF} saltenv",
        "iosconfig.diff_tree": f"candidate_config running_config {_DIFF} saltenv",
        "iosconfig.merge_diff": f"initial_config initial_path:file {_MERGE}",
        "iosconfig.merge_text": f"initial_config initial_path:file {_MERGE}",
        "iosconfig.merge_tree": f"initial_config initial_path:file {_MERGE}",
        "iosconfig.tree": "config path:file with_tags saltenv",
        "napalm.alive": "",
        "napalm.call": "method:getter args kwargs",
        "napalm.compliance_report": "filepath:file !string renderer wait variables:vars",
        "napalm.config_diff_text": f"source1 source2 {_DIFF}",
        "napalm.config_diff_tree": f"source1 source2 {_DIFF}",
        "napalm.config_merge_diff": f"source {_MERGE}",
        "napalm.config_merge_text": f"source {_MERGE}",
        "napalm.config_merge_tree": f"source {_MERGE}",
        "napalm.config_tree": "source with_tags",
        "napalm.get": "getters",
        "napalm.junos_cli": "command format dev_timeout",
        "napalm.junos_rpc": "cmd format dev_timeout kwargs",
        "napalm.netmiko_commands": f"commands !kwargs {_SEND}",
        "napalm.netmiko_config": f"config_commands !kwargs {_COMMIT} save revert_in verify:call",
        "napalm.pyeapi_run_commands": "commands !kwargs encoding",
        "net.arp": "interface ipaddr macaddr vrf",
        "net.blockreplace": f"marker_start marker_end content append_newline {_EDIT}",
        "net.cancel_commit": "jid:word",
        "net.cli": "commands textfsm_parse textfsm_template:file !cli_kwargs by_platform "
        + _ANSWERS,
        "net.commit": f"revert_in save verify:call {_ANSWERS}",
        "net.compare_config": "",
        "net.config": "source sanitized",
        "net.confirm_commit": "jid:word",
        "net.connected": "",
        "net.counters": "interface",
        "net.discard_config": "",
        "net.environment": "",
        "net.facts": "",
        "net.file_copy": "filename:file destination overwrite",
        "net.interfaces": "",
        "net.ipaddrs": "",
        "net.lldp": "interface",
        "net.load_config": f"filename:file text owns allow_empty {_TIMED}",
        "net.load_template": f"template_name:file !template_source template_hash:word "
        f"template_hash_name:word skip_verify template_vars:vars {_VARIABLES} {_TIMED} "
        "owns allow_empty",
        "net.mac": "address interface vlan",
        "net.optics": "",
        "net.ping": "destination source ttl timeout size count vrf",
        "net.reload": "wait verify:call save discard",
        "net.replace_pattern": "pattern:regex repl count !flags bufsize not_found_content "
        f"search_only backslash_literal {_EDIT}",
        "net.rollback": "jid:word save",
        "net.traceroute": "destination source ttl timeout vrf",
        "net.vlans": "",
        "netacl.load_filter_config": "filter_name filter_options terms prepend only_lower_merge "
        + _ACL,
        "netacl.load_policy_config": f"filters prepend only_lower_merge {_ACL}",
        "netacl.load_term_config": "filter_name term_name filter_options source_service "
        f"destination_service term_fields {_ACL}",
        "netmiko.commit": "",
        "netmiko.send_command": f"command_string expect_string:regex textfsm_template:file {_SEND} "
        "!use_ttp !ttp_template !use_genie auto_find_prompt delay_factor max_loops",
        "netmiko.send_command_timing": f"command_string !kwargs last_read {_SEND}",
        "netmiko.send_config": f"config_file:file config_commands {_VARIABLES} {_LOAD} "
        "saltenv save revert_in verify:call",
        "ntp.delete_peers": f"peers {_LOAD}",
        "ntp.delete_servers": f"servers {_LOAD}",
        "ntp.peers": "",
        "ntp.servers": "",
        "ntp.set_peers": f"peers {_LOAD}",
        "ntp.set_servers": f"servers {_LOAD}",
        "ntp.stats": "peer",
        "pillar.get": "key default merge !delimiter",
        "pillar.item": "keys default !delimiter",
        "pillar.items": "keys",
        "pillar.keys": "key !delimiter",
        "pillar.ls": "",
        "pillar.raw": "key",
        "probes.config": "",
        "probes.delete_probes": f"probes {_COMMIT}",
        "probes.results": "",
        "probes.schedule_probes": f"probes {_COMMIT}",
        "probes.set_probes": f"probes {_COMMIT}",
        "route.show": "destination protocol",
        "snapshot.delete": "name:word !directory",
        "snapshot.diff": "name:word other:word sections strict wait !directory",
        "snapshot.list": "!directory",
        "snapshot.save": "name:word sections replace !directory",
        "snmp.config": "",
        "snmp.remove_config": _SNMP,
        "snmp.update_config": _SNMP,
        "state.apply": f"mods:sls exclude {_STATE}",
        "state.highstate": f"exclude {_STATE}",
        "state.show_highstate": _STATE,
        "state.show_sls": f"mods:sls {_STATE}",
        "state.show_top": "",
        "state.sls": f"mods:sls exclude {_STATE}",
        "state.sls_id": f"id_ mods:sls {_STATE}",
        "sys.argspec": "names",
        "sys.doc": "names",
        "sys.list_functions": "names",
        "sys.list_modules": "names",
        "test.arg": "args kwargs",
        "test.echo": "text",
        "test.ping": "",
        "test.sleep": "length",
        "test.version": "",
        "textfsm.extract": "template_path:file raw_text raw_text_file:file saltenv",
        "users.config": "",
        "users.delete_users": f"users {_LOAD}",
        "users.set_users": f"users {_LOAD}",
    }
)

#: The rule of a parameter that is refused.
NEVER = "never"


def rules(function: str) -> dict[str, str]:
    """Each listed parameter's rule: "" for plain data, `NEVER`, or what follows its colon."""
    words = (word.partition(":") for word in ALLOWED[function].split())
    return {name.lstrip("!"): NEVER if name[0] == "!" else rule for name, _, rule in words}
