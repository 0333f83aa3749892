import pytest

from sproxy.core.errors import ConfigError, DeviceError
from sproxy_roster.ansible.program import Program

VAULTED = "!vault |\n    $ANSIBLE_VAULT;1.1;AES256\n    3132\n"


def load(site, text, name="hosts", **settings):
    return site.load(roster="ansible", roster_file=site.write(name, text), **settings)


def test_hosts_with_null_bodies_are_their_own_addresses(site):
    load(site, "all:\n  hosts:\n    192.0.2.7:\n    192.0.2.8:\n", proxy={"driver": "ios"})
    assert site.select("*") == ["192.0.2.7", "192.0.2.8"]
    assert site.settings("192.0.2.8").host == "192.0.2.8"


def test_nested_groups_are_nodegroups_and_the_innermost_variable_wins(site):
    site.write("group_vars/emea.yml", "ntp: far\nzone: eu")
    site.write("group_vars/access/main.yml", "ntp: near")
    site.write("pillar/top.sls", "base: {'N@lon': [lon]}")
    site.write("pillar/lon.sls", "proxy: {driver: junos}")
    text = "[emea:children]\nlon\n[lon:children]\naccess\n[access]\nsw9 ansible_network_os=odd"
    devices = load(site, text + "\n[par]\nr1")
    for group in ("emea", "lon", "access"):
        assert site.select(group, "nodegroup") == ["sw9"]
    assert (devices["sw9"].grains["ntp"], devices["sw9"].grains["zone"]) == ("near", "eu")
    assert site.settings("sw9").driver == "junos"


def test_connection_variables_become_settings_and_passwords_are_not_grains(site):
    devices = load(
        site,
        """
        r1 ansible_host=192.0.2.1 ansible_port=2222 ansible_network_os=cisco.ios.ios ip=10.0.0.1
        [all:vars]
        ansible_user=007
        ansible_password=123#abc
        ansible_become_password='en able'
        tacacs={'server': '192.0.2.9', 'secret': 'tac-key'}
        """,
    )
    found = site.settings("r1")
    assert (found.driver, found.host, found.port) == ("ios", "192.0.2.1", 2222)
    assert (found.username, found.password, found.secret) == ("007", "123#abc", "en able")
    assert devices["r1"].grains["tacacs"] == {"server": "192.0.2.9"}
    assert site.device("r1").pillar["roster_secrets"]["tacacs"] == {"secret": "tac-key"}
    for secret in ("123#abc", "en able", "tac-key"):
        assert secret not in str(devices["r1"].grains) + site.ctx.secrets.mask(secret)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("arista.eos.eos", ("napalm", "eos", "", {"transport": "ssh"})),
        ("eos ansible_connection=ansible.netcommon.httpapi", ("napalm", "eos", "", {})),
        ("cisco.nxos.nxos", ("napalm", "nxos_ssh", "", {})),
        ("junipernetworks.junos.junos", ("napalm", "junos", "", {})),
        ("cisco.asa.asa", ("netmiko", "", "cisco_asa", {})),
        ("acme.os.widget", ("netmiko", "", "generic", {})),
        ("eos driver=mock", ("napalm", "mock", "", {})),
    ],
)
def test_network_os(site, variables, expected):
    mapping = {"widget": {"device_type": "generic"}}
    load(site, f"r1 ansible_network_os={variables}", platform_map=mapping)
    found = site.settings("r1")
    assert (found.proxytype, found.driver, found.device_type, found.optional_args) == expected


def test_a_default_of_netmiko_gets_a_device_type(site):
    load(site, "r1 ansible_network_os=eos", proxy={"proxytype": "netmiko"})
    assert (site.settings("r1").device_type, site.settings("r1").optional_args) == (
        "arista_eos",
        {},
    )


def test_an_inventory_written_for_salt_sproxy(site):
    site.write("master", "roster: ansible\nproxy: {proxytype: napalm}")
    site.write(
        "roster",
        """
        all:
          hosts:
            r1: {driver: junos, ip: 192.0.2.1, user: u, passwd: hunter2, grains: {role: edge},
                 pillar: {asn: 65000, api_key: k3y-k3y}, optional_args: {port: 830}}
        """,
    )
    site.load()
    found = site.settings("r1")
    assert (found.driver, found.host, found.port, found.password) == (
        "junos",
        "192.0.2.1",
        830,
        "hunter2",
    )
    assert site.select("G@role:edge and I@asn:65000 and I@api_key:k3y-k3y", "compound") == ["r1"]


def test_templates_are_resolved(site, monkeypatch):
    monkeypatch.setenv("NET_PASSWORD", "from-env")
    devices = load(
        site,
        """
        all:
          vars:
            ansible_network_os: "{{ kind | default('ios') }}"
            ansible_host: "{{ inventory_hostname }}.{{ dns.domain }}"
            ansible_port: "{{ ports[0] }}"
            ansible_password: "{{ lookup('env', 'NET_PASSWORD') }}"
            ansible_become_password: !unsafe "{{ literal"
            banner: !unsafe |
              {{ kept }}
            dns: {domain: example.com, api_key: dns-key}
            ports: [2222]
            url: "https://u:{{ dns.api_key }}@example.com"
            later: "{{ ansible_facts.model }}"
          hosts: {r1: }
        """,
    )
    found, grains = site.settings("r1"), devices["r1"].grains
    assert (found.driver, found.host, found.port) == ("ios", "r1.example.com", 2222)
    assert (found.password, found.secret) == ("from-env", "{{ literal")
    assert (grains["banner"], grains["later"]) == ("{{ kept }}\n", "{{ ansible_facts.model }}")
    assert "dns-key" not in str(grains)
    assert site.ctx.secrets.mask("from-env r1.example.com") == "******** r1.example.com"


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ('"{{ nowhere }}"', "'nowhere' is undefined"),
        ('"a{{ nowhere }}"', "'nowhere' is undefined"),
        ('"{{ ansible_password }}"', "in terms of itself"),
        ('"{{ x | b64decode }}"', "only Ansible has"),
        ('"s3{{cret"', "!unsafe"),
        ("\"{{ lookup('pipe', 'true') }}\"", "only lookup"),
        ("\"{{ lookup('env', 'SPROXY_NO_SUCH') }}\"", "comes out empty"),
        ("\"{{ ''.__class__ }}\"", "SecurityError"),
        (VAULTED.replace("\n ", "\n       "), "needs ansible-inventory"),
    ],
)
def test_a_password_that_cannot_be_resolved_fails_its_device_alone(site, monkeypatch, value, cause):
    monkeypatch.setattr("shutil.which", lambda *args, **kwargs: None)
    text = f"all:\n  hosts:\n    r2:\n    r1:\n      ansible_password: {value}"
    devices = load(site, text, proxy={"driver": "ios"})
    with pytest.raises(DeviceError, match=f"ansible_password.*{cause}"):
        site.settings("r1")
    assert devices["r1"].grains == {}
    assert site.settings("r2").host == "r2"


@pytest.mark.parametrize(
    "arguments",
    [
        "-J me@192.0.2.9:2200",
        "-qJ me@192.0.2.9:2200",
        "-o StrictHostKeyChecking=no -o ProxyJump=me@192.0.2.9:2200",
        '-o ProxyCommand="ssh -W %h:%p -q -p 2200 me@192.0.2.9"',
    ],
)
def test_bastions(site, arguments):
    load(site, f"r1 driver=ios\n[all:vars]\nansible_ssh_common_args='{arguments}'")
    (hop,) = site.settings("r1").jump_host
    assert (hop.username, hop.host, hop.port) == ("me", "192.0.2.9", 2200)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("-o 'ProxyCommand=nc %h %p'", "jump_host"),
        ("-o Port=2222", "ansible_port"),
        ("-J hop -p 2222", "ansible_port"),
        ("-oHostName=other", "ansible_host"),
    ],
)
def test_a_route_that_is_not_understood_is_not_skipped(site, arguments, advice):
    devices = load(site, f"r1\n[all:vars]\nansible_ssh_common_args={arguments}")
    assert advice in devices["r1"].problem


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("ansible_ssh_common_args='-F a.cfg'", {"ssh_config_file": "a.cfg"}),
        ("ansible_ssh_common_args='-F /dev/null'", {}),
        ("ansible_libssh_config_file=a.cfg", {"ssh_config_file": "a.cfg"}),
        ("ansible_connection=netconf ansible_netconf_ssh_config=a", {"ssh_config_file": "a"}),
        ("ansible_connection=netconf ansible_netconf_ssh_config=1", {}),
        ("ansible_connection=httpapi ansible_port=22 ansible_httpapi_port=8443", {"port": 8443}),
        ("ansible_connection=network_cli ansible_httpapi_port=8443", {}),
        (
            "ansible_connection=httpapi ansible_httpapi_use_ssl=no",
            {"optional_args": {"transport": "http"}},
        ),
        ("priv=k priv_passwd=words", {"key_file": "k", "passphrase": "words"}),
    ],
)
def test_variables_that_say_how_a_host_is_reached(site, variables, expected):
    assert load(site, f"r1 {variables}")["r1"].proxy == expected


def test_a_later_file_may_override_an_address(site):
    site.write("a:b/1", "r1 ansible_host=192.0.2.1")
    folder = site.write("a:b/2", "r1 ansible_host=192.0.2.2").parent
    assert site.load(roster="ansible", roster_file=folder)["r1"].proxy == {"host": "192.0.2.2"}


def test_a_variable_that_feeds_a_password_is_no_grain_whatever_its_name(site):
    site.write(
        "group_vars/all.yml",
        """
        ansible_password: "{{ login }}"
        login: "{{ pw }}"
        pw: cisco
        vendor: cisco
        ansible_become_password: "{{ creds.on }}"
        creds: {on: 123456, who: ops}
        """,
    )
    grains = load(site, "r1", proxy={"driver": "ios"})["r1"].grains
    assert grains == {"vendor": "cisco", "creds": {"who": "ops"}}
    assert (site.settings("r1").password, site.settings("r1").secret) == ("cisco", "123456")
    assert site.ctx.secrets.mask("123456") == "********"


def test_text_stays_text(site):
    grains = load(site, "r1 a=10.10 b=0x1f c=1_000 d=65000:10 e=7 f=yes g=True")["r1"].grains
    assert list(grains.values()) == ["10.10", "0x1f", "1_000", "65000:10", 7, "yes", True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a]\ngw ansible_host=192.0.2.1\n[b]\ngw ansible_host=192.0.2.2", "hosts:4: gw.*hosts:2"),
        ("r1 ansible_password=hunter two", "hosts:1: write each variable"),
        ("r1 ansible_password='hunter", "hosts:1: a quote"),
        ("[a]\nansible_password=hunter", r"hosts:2: .*\[a:vars\]"),
        ("[core]\n[croe:vars]\nx=1", "hosts:2: .*did you mean 'core'"),
        ("[a:children]\nb\n[b:children]\na", "contain each other"),
        ("[a:children]\nall", "contain each other"),
        ("name,host\nr1,192.0.2.1", "hosts:1: this is no host's name"),
        ("[a b]", "hosts:1: a group's name"),
        ("[a:hostz]", "hosts:1: a section"),
        ("r[1:999999]x[1:999999]", "more than 500,000"),
        ("r[9:1]", "is empty"),
        ("r[01:100]", "same number of digits"),
        ("r[1-5]", r"is written \[01:24\]"),
        ("[core\nr1", "not closed"),
        ("all:\n  host:\n    r1:", "did you mean 'hosts'"),
        ("all:\n  hosts: [r1]", "must be a map"),
        ("all:\n  hosts:\n    r1:\n    r1:", "hosts:4: 'r1' is already on line 3"),
    ],
)
def test_bad_inventories(site, text, message):
    with pytest.raises(ConfigError, match=message) as error:
        load(site, text)
    assert "hunter" not in str(error.value)


def test_a_missing_inventory_is_named(site):
    with pytest.raises(ConfigError, match="absent: cannot be read"):
        site.load(roster="ansible", roster_file=site.folder / "absent")


def test_a_program_that_hangs_is_stopped_and_has_no_input(site, monkeypatch):
    site.write("bin/ansible-inventory", "#!/bin/sh\nread answer || sleep 600\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(site.folder / "bin"), prepend=":")
    with pytest.raises(ConfigError, match=r"did not finish in 0\.2 s"):
        Program(site.folder, 0.2).listing(site.folder)


def test_ansible_cfg_gives_the_login_of_hosts_that_do_not(site, monkeypatch):
    site.write(
        "ansible.cfg",
        "[defaults]\nremote_user = ops ; who\nremote_port: 2222\nprivate_key_file = keys/id\n",
    )
    site.write(
        "roster", "r1\nr2 ansible_user=own ansible_port=22\n[all:vars]\nansible_network_os=ios\n"
    )

    def login(name, **settings):
        site.load(roster="ansible", **settings)
        found = site.settings(name)
        return found.username, found.port, found.key_file

    key = str(site.folder / "keys/id")
    assert login("r1") == login("r1", pillar={"proxy": {"driver": "eos"}}) == ("ops", 2222, key)
    assert login("r2") == ("own", 22, key)
    assert login("r1", proxy={"username": "ours"})[0] == "ours"
    assert "not Ansible's remote_user" in site.ctx.notices[0]
    monkeypatch.setenv("ANSIBLE_REMOTE_USER", "variable")
    assert login("r1")[0] == "variable"
    site.write("ansible.cfg", "[defaults]\nremote_port 22\n")
    with pytest.raises(ConfigError, match=r"ansible\.cfg:2: "):
        login("r1")
