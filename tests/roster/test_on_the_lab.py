from sproxy import Client
from sproxy.lab import Lab


def test_a_device_with_a_problem_fails_alone(site):
    with Lab(1) as lab:
        (entry,) = lab.roster().values()
        site.write(
            "roster",
            f"""
            good ansible_network_os=cisco.ios.ios
            odd ansible_network_os=widget
            [all:vars]
            ansible_host={entry["host"]}
            ansible_port={entry["port"]}
            ansible_user={entry["username"]}
            ansible_password={{{{ login }}}}
            login={entry["password"]}
            """,
        )
        with Client(site.folder, roster="ansible", cachedir=site.folder / "cache") as client:
            job = client.run("*", "net.facts")
    assert job["good"].value["out"]["vendor"] == "Cisco"
    assert job["odd"].status == "failed"
    assert "platform_map" in job["odd"].error
