"""What `--session-log` writes."""


def test_a_transcript_holds_no_secret_of_the_device_or_of_a_typed_line(network, tmp_path):
    _, client = network(1, session_log=tmp_path)
    text = "snmp-server community typed-hush RO"
    assert client.run("*", "net.load_config", kwargs={"text": text}).ok
    (path,) = tmp_path.iterdir()
    written = path.read_text()
    assert "snmp-server community <removed> RO" in written
    assert "typed-hush" not in written and "lab-read" not in written and "$1$" not in written
