"""The default roster."""

from sproxy import Client


def test_a_platform_beats_the_default_driver_and_yields_to_the_devices_own(tmp_path):
    (tmp_path / "sproxy.yaml").write_text("proxy: {driver: ios}")
    (tmp_path / "roster").write_text(
        "a: {platform: junos}\nb: {platform: junos, driver: eos}\nc: {platform: C9300}"
    )
    job = Client(tmp_path, no_connect=True).run("*", lambda ctx: ctx.settings.driver)
    assert [result.value for result in job.values()] == ["junos", "eos", "ios"]
