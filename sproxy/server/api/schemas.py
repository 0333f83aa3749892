"""The API's requests and replies. The replies' models only describe them, in OpenAPI."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from sproxy.core.results import Status

MAX_TIMEOUT = 3600
MAX_ARGUMENTS = 1000
#: What salt-sapi's callers send, and sproxy has no use for.
_NEEDLESS = (
    *("eauth", "username", "password", "static"),
    *(f"sync_{kind}" for kind in ("all", "grains", "modules", "proxy", "roster", "executors")),
)
TargetType = Literal[
    "glob", "list", "pcre", "grain", "grain_pcre", "pillar", "pillar_pcre", "ipcidr", "nodegroup",
    "compound",
]  # fmt: skip


class TargetRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    tgt: str | list[str] = Field(description="A target, or a list of names.")
    tgt_type: TargetType = "glob"
    skip_missing: bool | None = Field(None, description="Go on past unknown names and grains.")

    @property
    def kind(self) -> str:
        return "list" if isinstance(self.tgt, list) and self.tgt_type == "glob" else self.tgt_type


class JobRequest(TargetRequest):
    fun: Annotated[str, Field(pattern=r"^[\w-]{1,100}\.\w{1,100}$", examples=["net.arp"])]
    arg: Annotated[list[Any], Field(max_length=MAX_ARGUMENTS)] = []
    kwarg: dict[str, Any] = {}
    test: bool = Field(False, description="A dry run. It cannot lift the config's `test: true`.")
    timeout: float | None = Field(None, gt=0, le=MAX_TIMEOUT, description="For each device.")
    batch_size: int | str | None = Field(None, description="A count, or a share such as `25%`.")
    batch_wait: float | None = Field(None, ge=0, le=MAX_TIMEOUT)
    failhard: bool | None = None
    canary: int | None = None
    max_failures: int | str | None = None
    one_at_a_time_by: str | None = None
    comment: str = Field("", description="For the job history, and the device's commit.")
    atomic: bool = Field(False, description="Change all devices or none.")
    verify: str | None = Field(None, description="With `atomic`: a function that must pass.")
    verify_on: str | None = Field(
        None, pattern=r"^[\w.*?-]{1,200}$", description="A glob of names: where `verify` runs."
    )
    wait: bool = Field(True, description="With false, the reply is 202 once the job is queued.")
    client: Literal["sproxy", "sproxy_async"] | None = Field(
        None, description="Read the request, and answer it, as salt-sapi does."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_salt(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("client"):
            # Salt's own default for most keys is null.
            return {k: v for k, v in given.items() if k not in _NEEDLESS and v is not None}
        return given

    @field_validator("arg", mode="before")
    @classmethod
    def _one_argument(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @property
    def waits(self) -> bool:
        return self.wait and self.client != "sproxy_async"


class Error(BaseModel):
    error: str


class Health(BaseModel):
    status: Literal["ok"]


class Preview(BaseModel):
    devices: list[str]


class DeviceResult(BaseModel):
    device: str
    status: Status
    value: Any = Field(description="What the function returned, with secrets masked.")
    error: str | None
    duration: float
    fallback: str | None = Field(
        default=None, description="Present if one of `credentials` other than the first got in."
    )


class JobSummary(BaseModel):
    jid: str
    fun: str
    user: str
    state: Literal["queued", "running", "finished"]
    ok: bool | None = Field(description="Whether every device is ok; null until it has finished.")
    total: int
    done: int
    test: bool
    cancelled: bool = Field(description="Whether it was stopped early, or its process died.")


class Job(JobSummary):
    devices: list[str]
    results: dict[str, DeviceResult]


class JobList(BaseModel):
    jobs: list[JobSummary]


class SaltReply(BaseModel):
    items: list[dict[str, Any]] = Field(alias="return", description="One item for each request.")


class Event(BaseModel):
    tag: str
    id: str
    data: dict[str, Any]
    stamp: str = Field(alias="_stamp")
