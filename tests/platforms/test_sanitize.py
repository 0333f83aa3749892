import random
import re

import pytest

from sproxy.platforms.definition import ConfigText, Platform
from sproxy.platforms.sanitize import may_hold_secrets, sanitized, sanitized_message
from tests.conftest import SHARED

LINES = [
    "enable secret 9 HIDE",
    "enable password level 7 HIDE",
    "username a privilege 15 role x secret sha512 HIDE",
    " neighbor 192.0.2.1 password 7 HIDE",
    "snmp-server community HIDE RO",
    "snmp-server host 192.0.2.1 traps version 2c HIDE",
    "snmp-server host 192.0.2.1 traps version 2c encrypted HIDE",
    "snmp-server host inside 192.0.2.1 community HIDE version 2c",
    "snmp-server host inside 192.0.2.1 poll community HIDE",
    " ipv6 ospf authentication ipsec spi 256 sha1 7 HIDE",
    "snmp-server user a g v3 auth sha HIDE priv aes 128 HIDE",
    "tacacs-server host 192.0.2.1 key 7 HIDE",
    "ntp authentication-key 1 md5 HIDE 7",
    " ip ospf message-digest-key 1 md5 7 HIDE",
    "crypto isakmp key HIDE address 192.0.2.1",
    " standby 1 authentication text HIDE",
    "  key-string HIDE",
    '        encrypted-password "HIDE HIDE"; ## SECRET-DATA',
    '    pre-shared-key ascii-text "$9$HIDE";',
    "    community HIDE {",
    "set snmp community HIDE authorization read-only",
    " local-user a password irreversible-cipher HIDE",
    "    set psksecret ENC HIDE",
    "username a password 7 {HIDE;HIDE",
    "username a password 0 two HIDE",
    "tacacs-server key two HIDE",
    "snmp-server community a;HIDE RO",
    "snmp mib community-map HIDE engineid 80",
    "rmon event 1 log trap HIDE owner a",
    "    trap-group HIDE {",
    "set groups re0 snmp community HIDE",
    "    inactive: community HIDE {",
    "   vrrp 1 peer authentication text HIDE",
    " ipv6 ospf encryption ipsec spi 500 esp aes-cbc 128 HIDE sha1 HIDE",
    "ntp authentication-key 1 cmac-aes-128 HIDE 7",
    "  key-octet-string 7 HIDE cryptographic-algorithm AES_128_CMAC",
    "  sap pmk HIDE mode-list gcm-encrypt",
    "      key 0abc 7 HIDE",
    "   exec /usr/bin/TerminAttr -ingestauth=key,HIDE",
    " path ftp://a:HIDE@192.0.2.1/x",
    "-----BEGIN RSA PRIVATE KEY-----\nHIDE\n-----END RSA PRIVATE KEY-----",
    "security wpa psk set-key ascii 0 HIDE",
    "ip msdp password peer 192.0.2.1 7 HIDE",
    "snmp-server host 192.0.2.9 trap version v2c community HIDE",
    "hash-mgmt-user bob password hash HIDE",
    "set auth-pwd ENC HIDE",
    "set service snmp community HIDE authorization ro",
    "user.account.0.password={sha256}HIDE",
    "ike authentication pre-share HIDE",
    "community-name HIDE;",
    "snmp-server user bob network-admin auth md5 HIDE priv des HIDE",
    "snmp-server user bob g v3 auth sha-256 HIDE priv HIDE localizedkey",
    "snmp-agent usm-user v3 bob authentication-mode sha HIDE privacy-mode aes128 HIDE",
    "snmp-agent community read cipher %^%#HIDE%^%#",
    "snmp-agent target-host trap address udp-domain 192.0.2.1 params securityname HIDE v2c",
    " ospf authentication-mode hmac-sha256 1 plain HIDE",
    " set session-key inbound esp 256 cipher HIDE authenticator HIDE",
    " pre-shared-key address 192.0.2.1 key HIDE",
    "key config-key password-encrypt HIDE",
    "mgmt-user bob root HIDE",
    " authentication HIDE",
    " peer-ip-address 192.0.2.3 ipsec HIDE",
    " pin verify auto HIDE",
    "cable authstring x HIDE",
    "license smart trust idtoken HIDE local",
    " radius-common-pw HIDE",
    "tacacs-server key {{ key | default('HIDE') }}",
    "        cak HIDE;",
    " ip pim hello-authentication ah-md5 3 HIDE",
    " ip rip authentication string HIDE",
    " ip vrrp-extended auth-type simple-text-auth HIDE",
    'add name=x password="two HIDE" user=bob',
    "<password>HIDE</password>",
    '{"user": "bob", "password": "HIDE"}',
    "Community name: HIDE",
    "username it password 0 the HIDE",
    " description the password is HIDE1",
    " frobnicate secret brand-new-cipher 42 HIDE",
    " frobnicate $6$salt$HIDE",
]


@pytest.mark.parametrize("line", LINES)
def test_a_secret_is_removed_from_a_config_a_diff_and_an_error(line):
    assert may_hold_secrets(line)
    for form in ("{}", "+{}", "-  {}", "  {}\r", "no {}", "-no {}", "r1(config)#{}"):
        clean = sanitized(f"hostname a\n{form.format(line)}\nend")
        assert "HIDE" not in clean and "<removed>" in clean, form
        assert clean.startswith("hostname a\n") and clean.endswith("\nend")
        assert sanitized(clean) == clean
    for error in (f"line 3 ({line!r}) was rejected", f"It is not undone:\n{line}", f"+{line}"):
        assert "HIDE" not in sanitized_message(error)


@pytest.mark.parametrize("community", ["write", "secret", "123"])
def test_a_community_may_look_like_a_keyword(community):
    line = "snmp-server community {} RW"
    assert sanitized(line.format(community)) == line.format("<removed>")


def test_other_lines_are_left_alone():
    config = (
        "service password-encryption\nkey chain A\n key 1\n description key account\n"
        " set community 65000:10\nntp server 192.0.2.1 key 1\nntp trusted-key 1\n"
        "    password {\n        key 0 {"
    )
    assert sanitized(config) == config


@pytest.mark.parametrize(
    "line",
    [
        "username bob nopassword role network-admin",
        "route-map BY-PASS permit 10",
        "ip prefix-list TOP-SECRET seq 5 permit 192.0.2.0/24 le 32",
        " neighbor 192.0.2.1 route-map BY-PASS out",
        "crypto keyring VPN-KEY vrf INET",
        "  delete community in CUSTOMERS",
        "access-list OUT remark Key servers only",
        "tacacs-server key {{ key }}",
        "snmp-server community {{ pillar.snmp['ro'] }} RO",
        "snmp-server location Building 5 community center",
    ],
)
def test_a_reviewer_sees_the_whole_of_a_line_that_only_sounds_secret(line):
    for sign in ("", "+", "-"):
        assert sanitized(sign + line) == sign + line


@pytest.mark.parametrize(
    "form",
    [
        "username bob privilege 15 secret 9 {} role admin",
        "snmp-server community {} view ALL RO 10",
        "crypto isakmp key {} address 192.0.2.1",
        "snmp-server user bob g v3 auth sha {0} priv aes 128 {0}",
        "/snmp community\nadd name={} security=none\n/user\nadd name=bob",
        "config system snmp community\n edit 1\n  set name {}\nend\nset name bob",
        "add password=\\\n    {} user=bob",
        "snmp {{\n    community {};\n}}\npolicy-options {{\n    community CUSTOMERS;\n}}",
    ],
)
def test_the_rest_stays_readable(form):
    assert sanitized(form.format("hush")) == form.format("<removed>")


@pytest.mark.parametrize("word", ["0x" + "37f960332d938e08" * 2, "b7wPxXWRxgB5uzfXa75B6Ev" * 2])
def test_what_looks_like_a_key_is_removed_without_a_keyword(word):
    names = "interface HundredGigabitEthernetController1/0/1\n"
    assert sanitized(f"{names} frob {word}") == f"{names} frob <removed>"


@pytest.mark.parametrize(
    "message",
    [
        "roster: r1: unknown key 'drivr'; did you mean 'driver'?",
        "the host key has changed to SHA256:b7wPxXWRxgB5uzfXa75B6EvhAa2K4wpUayahIoo9iU",
        "the enable secret was refused; set `secret`",
        "password authentication failed",
        "roster: must be a map of 'key: value' lines",
        "--ask-pass got no password, from the terminal or from standard input",
        "api: token ci: unknown key 'target'",
        "write `password: sdb://env/NAME`",
    ],
)
def test_a_sentence_keeps_its_words(message):
    assert sanitized_message(message) == message


def test_a_word_that_the_device_repeats_is_removed():
    error = "'username bob secret hush' failed: % Invalid word 'hush'"
    assert sanitized_message(error) == error.replace("hush", "<removed>")


def test_a_platform_adds_patterns_and_loses_none():
    own = Platform("acme", config=ConfigText(secrets=(r"unlock (\S+) now", "spell ")))
    text = "+ unlock {0} now\nno spell {0}\nenable secret {0}"
    assert sanitized(text.format("hush"), own) == text.format("<removed>")
    assert "hush" not in sanitized_message("it rejected 'unlock hush now'", own)


def test_no_text_breaks_it():
    rng = random.Random(13)
    words = [*" ".join(LINES).split(), "\n", "\\\n", '"', "'", "\u0130", "\udc80", ";", "="]
    for _ in range(3000):
        text = " ".join(rng.choices(words, k=rng.randrange(9))) + "\n\nenable secret hush"
        assert "hush" not in sanitized(text) and "hush" not in sanitized_message(text)


def test_real_configs_lose_their_secrets_and_little_else():
    folder = SHARED / "conformance"
    paths = [*folder.glob("transcripts/*.yaml"), *folder.glob("configs/*/*")]
    if not paths:
        pytest.skip("the recorded configs are not beside this repository")
    secret = re.compile(
        r"A{10}B|\$\w+\$|SECRET_|very-secret|readonlycom|rwsnmpcom|publiccom|snmppublic|string123"
        r"|ari123|ABCDEFGH1234|070C285F4D06|0x[0-9a-f]{32}|\w==|password 0 cisco|y public"
        r"|(name|community)=community|password=password|secret 5 password"
    )
    found = 0
    for path in paths:
        text = path.read_text()
        for escape, plain in {"\\r": "", "\\x20": " ", '\\"': '"', "\\\\": "\\"}.items():
            text = text.replace(escape, plain)
        clean = sanitized(text)
        found += len(secret.findall(text))
        assert not secret.search(clean), path.name
        pairs = zip(text.split("\n"), clean.split("\n"), strict=True)
        changed = [(old, new) for old, new in pairs if old != new]
        assert all(old.startswith(new.partition("<removed>")[0]) for old, new in changed)
        assert len(changed) <= max(text.count("\n") // 5, 3), path.name
    assert found > 80
