"""Real Salt and sproxy render the same files, and must give the same answers."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest

# The source tree is kept off sys.path here, so that the installed wheel is what is tested.
_package = importlib.util.spec_from_loader("tests", None, is_package=True)
_package.submodule_search_locations.append(str(Path(__file__).parents[1]))
sys.modules.setdefault("tests", importlib.util.module_from_spec(_package))

from tests.sources import Repository, new_key, small_netbox  # noqa: E402

FILTERS = r"""
{'a': [{'n': 1, 'up': true}, {'n': 2, 'up': false}]} | json_query('a[?up].n')
{'a': {'b': 1}} | json_query('a.c')
[{'x': 'b'}, {'x': 'a'}] | json_query('sort_by(@, &x)[0]')
{'a': 1, 'b': 2, 'c': 3} | compare_dicts({'a': 1, 'b': 5, 'd': ''})
{} | compare_dicts({})
{'a': 1, 'b': [2]} | to_entries
['x', 'y'] | to_entries
[{'key': 'a', 'value': 1}, {'Name': 'b', 'Value': 2}, {'key': 'c'}, {'value': 4}] | from_entries
['+--+', '| id | name |', '+--+', '| 7 | lon |', '| 8 | 1.5 |', ''] | mysql_to_dict('id')
{'name': 'x', 'peers': ['a', 'b']} | dict_to_sls_yaml_params
{'name': 'x', 'n': 2} | dict_to_sls_yaml_params(flow_style=true)
{'b': [1, none, true], 'a': 'x'} | python
{'vlans': {'id': 1, 'vlan': [{'n': 'a<b'}, {'n': 2}], 'mode': {'to': 'x'}} } | xml
{'name': 'a & b'} | xml
'café' | to_bytes | list
'café' | to_bytes('latin-1') | list
{'a': ['é', 1]} | json_encode_dict | string
{'a': 'b'} | json_decode_dict | string
['a', [2, 'b']] | json_encode_list | string
['a', none] | json_decode_list | string
[1, 2, 3] | zip('ab') | list
[1, 2, 3] | zip_longest('ab', fillvalue='-') | list
[1, 2] | product('ab') | list
[0, 1] | product(repeat=2) | list
[1, 2, 3] | permutations(2) | list
'abc' | combinations(2) | list
'ab' | combinations_with_replacement(2) | list
'abc' | compress([1, 0, 1]) | list
['b', 'A', 'a', 'C'] | sorted_ignorecase
'et' | substring_in_list(['Ethernet1', 'eth0'])
'xe' | substring_in_list([])
'r1' | check_whitelist_blacklist
'r1' | check_whitelist_blacklist(whitelist=['r*'])
'r1' | check_whitelist_blacklist(whitelist='s[0-9]')
'r12' | check_whitelist_blacklist(whitelist=['r\\d+'], blacklist=['*3'])
'r12' | check_whitelist_blacklist(whitelist=['r*'], blacklist='r1.')
'r12' | check_whitelist_blacklist(blacklist=['r1'])
['a b', 'ab', 'a\tb', ''] | map('contains_whitespace') | list
['ff', '0xAB', 'fg', '', 12] | map('is_hex') | list
[512, '10K', '1.5GiB', '2 mb', '3B', '1t'] | map('human_to_bytes') | list
['2MB', '2MiB', '2M'] | map('human_to_bytes', handle_metric=true) | list
4 | human_to_bytes('K')
['camelCase', 'HTTPServer', 'mtuV6Size', 'a_B', 'BGP', 'x1Y'] | map('to_snake_case') | list
['snake_case_x', 'one', 'A_bC'] | map('to_camelcase') | list
'snake_case' | to_camelcase(uppercamel=true)
'/srv/' | path_join('/a', 'b/../c', 'd.cfg')
'a' | path_join
'x' | skip
'a,b' | method_call('split', ',')
['a-b'] | map('method_call', 'replace', '-', '_') | list
['2001:db8::1', '192.0.2.1', 'host', '[2001:db8::2]', 5] | ipwrap
'2001:db8::1' | ipwrap
'00:00:5e:00:53:01' | mac_str_to_bytes | list
'00005E005301' | mac_str_to_bytes | list
'router1' | uuid
'text' | hmac_compute('key')
'text' | hmac('key', 'wrong')
'text' | hmac('key', 'SIGNATURE')
[1, 2, 3, 4, 5] | random_sample(2, seed='r1')
[1, 2, 3, 4, 5] | random_shuffle(seed='r2')
[1, 2, 3] | random_shuffle | sort
'00:00:5E' | gen_mac | regex_replace('(:[0-9A-F]{2}){3}$', ':x')
20 | random_str | length
0 | random_hash
0 | rand_str('sha256')
"""
FUNCTIONS = """
salt['iosconfig.tree'](config=old)
salt['iosconfig.tree'](config='')
salt['iosconfig.tree'](path='salt://new.cfg', with_tags=true)
salt['iosconfig.clean'](config=old)
salt['iosconfig.merge_tree'](initial_config=old, merge_path='salt://new.cfg')
salt['iosconfig.merge_text'](initial_path='salt://new.cfg', merge_config=old)
salt['iosconfig.merge_diff'](initial_config=old, merge_path='salt://new.cfg')
salt['iosconfig.merge_diff'](initial_config=old, merge_config=old)
salt['iosconfig.diff_tree'](candidate_path='salt://new.cfg', running_config=old)
salt['iosconfig.diff_tree'](candidate_config=old, running_config=old)
salt['iosconfig.diff_tree'](candidate_config='a\\n b', running_config='a')
salt['iosconfig.diff_text'](candidate_path='salt://new.cfg', running_config=old)
salt['textfsm.extract']('salt://ports.textfsm', raw_text=old)
salt['textfsm.extract']('salt://ports.textfsm', raw_text_file='salt://new.cfg')
salt['netbox.filter']('ipam', 'prefixes', site_id=5)
salt['netbox.filter']('dcim', 'sites', slug='nowhere')
salt['netbox.get']('dcim', 'sites', slug='fra1')
salt['netbox.get']('dcim', 'sites', id=6)
salt['netbox.get']('dcim', 'sites', slug='nowhere')
"""
OLD = """!
hostname r1
interface Et1
   description up  link
   ! a comment
   shutdown

router bgp 64500
 address-family ipv4
  network 192.0.2.0/24
 exit-address-family
interface Et1
   mtu 9000
end
"""
NEW = "hostname r2\ninterface Et1\n mtu 9000\ninterface Et2\nrouter bgp 64500\n timers 3 9\n"
PORTS = "Value PORT (\\S+)\n\nStart\n  ^interface ${PORT} -> Record\n"
SIGNATURE = "avqQRqlXnK0UOjhMG1ZLmiUNJ9b2pj+fIL86dZTJ4sY="
CASES = [
    *FILTERS.replace("SIGNATURE", SIGNATURE).strip().split("\n"),
    *FUNCTIONS.strip().split("\n"),
]


def configure(site, **keys):
    site.write("plain-roster", "control: {proxytype: dummy}\n")
    site.write("minion", site.common | {"master": "127.0.0.1", "file_client": "local"} | keys)
    site.write("master", site.common | {"roster_file": "plain-roster"} | keys)


def both(site, *call):
    salts = site.json("salt-call", "--local", *call)["local"]
    return salts, site.json("sproxy", "--show-secrets", "control", *call)["control"]


@pytest.fixture(scope="module")
def answers(site):
    site.write("files/new.cfg", NEW)
    site.write("files/ports.textfsm", PORTS)
    lines = [f"{{% set old = {json.dumps(OLD)} %}}", "answers:", "  test.nop:"]
    lines.append(
        "    - name: {{ [" + ", ".join(f"({case})" for case in CASES) + "] | json | json }}"
    )
    site.write("files/answers.sls", "\n".join(lines))
    with small_netbox() as netbox:
        configure(site, netbox={"url": netbox.url, "token": "abc123"})
        shown = both(site, "state.show_sls", "answers")
    arguments = (each["answers"]["test"] for each in shown)
    return [json.loads(next(a["name"] for a in each if "name" in a)) for each in arguments]


@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_salts(answers, case):
    salts, ours = (each[CASES.index(case)] for each in answers)
    assert ours == salts


def test_every_filter_of_salts_is_there_or_refused_by_name():
    import jinja2
    import salt.utils.templates
    from salt.utils.decorators.jinja import JinjaFilter

    from sproxy import Client

    tags = jinja2.Environment(extensions=[salt.utils.jinja.SerializerExtension])
    ours = Client(devices={}).context().templates.sandbox("jinja_env", config=False).filters
    assert not {*JinjaFilter.salt_jinja_filters, *tags.filters} - ours.keys()


def test_encrypted_and_netbox_pillar(site):
    with new_key() as key, small_netbox() as netbox:
        inline = key.encrypt("in line").replace("\n", "\\n")
        site.write("pillar/top.sls", "base: {control: [a, b]}\n")
        site.write(
            "pillar/a.sls",
            f"#!yaml|gpg\none: {key.yaml('first' + chr(10))}\nlist: [{key.yaml('é')}, 2]\n"
            f"inline: 'before {inline}after'\n",
        )
        site.write("pillar/b.sls", f"late: {{a: {key.yaml('12')}, b: {key.yaml('closed')}}}\n")
        options = {"api_url": f"{netbox.url}/api", "api_token": "abc123", "proxy_return": False}
        options |= {"interfaces": True, "interface_ips": True, "connected_devices": True}
        keys = {"gpg_keydir": str(key.folder), "decrypt_pillar": ["late:a"]}
        configure(site, ext_pillar=[{"netbox": options}], **keys)
        salts, ours = both(site, "pillar.item", "one", "list", "inline", "late", "netbox")
    assert ours == salts
    assert ours["one"] == "first" and len(ours["netbox"]["site"]["prefixes"]) == 3


def test_git_pillar_and_files(site, tmp_path):
    first = Repository(tmp_path / "first").commit(
        {
            "p/top.sls": "base: {'*': [a, lent]}",
            "p/a.sls": "git: {a: 1, b: 1}",
            "s/x.cfg": "from git",
            "s/new.cfg": "hidden by file_roots",
        }
    )
    second = Repository(tmp_path / "second").commit(
        {"lent.sls": "git: {b: 2}", "y.cfg": "mounted"}, "main"
    )
    site.write("files/new.cfg", NEW)
    site.write("pillar/top.sls", "base: {control: [a]}\n")
    site.write("pillar/a.sls", "git: {a: 0, local: 0}\n")
    pillars = [{f"master {first.url}": [{"root": "p"}]}, {f"main {second.url}": [{"env": "base"}]}]
    mounted = [{"base": "main"}, {"mountpoint": "salt://m/n"}]
    remotes = [{first.url: [{"root": "s"}]}, {second.url: mounted}]
    backends = ["roots", "gitfs"]
    configure(
        site, ext_pillar=[{"git": pillars}], gitfs_remotes=remotes, fileserver_backend=backends
    )
    read = "salt['cp.get_file_str']('salt://' ~ name)"
    site.write(
        "files/read.sls",
        f"{{% for name in ['x.cfg', 'm/n/y.cfg', 'new.cfg'] %}}\n"
        f"{{{{ {read} | json }}}}: test.nop\n{{% endfor %}}\n"
        "{{ pillar.git | json | json }}: test.nop\n",
    )
    salts, ours = both(site, "state.show_sls", "read")
    assert set(ours) == set(salts) == {"from git", "mounted", NEW, '{"a": 1, "b": 2, "local": 0}'}
