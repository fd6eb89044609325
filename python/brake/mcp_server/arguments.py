"""What each tool takes: camelCase for the caller, the protocol's snake_case once dumped."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

_DAY_MS = 86_400_000

Count = Annotated[int, Field(ge=0, lt=2**63)]
Level = Annotated[str, Field(min_length=1, max_length=128)]
Key = Annotated[
    str,
    Field(
        min_length=1,
        max_length=256,
        description="A new one for each operation; repeat it, unchanged, only on a retry.",
    ),
]
OveragePolicy = Literal["REJECT", "ALLOW_IF_AVAILABLE", "ALLOW_WITH_OVERDRAFT"]


class TerseSchema(GenerateJsonSchema):
    """Schemas are paid for in tokens, so leave out titles and the null of optional fields."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


class Arguments(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")


class Amount(Arguments):
    unit: Literal["USD_MICROCENTS", "TOKENS", "CREDITS", "RISK_POINTS"]
    amount: Count = Field(description="$1 is 100000000 USD_MICROCENTS.")


class BudgetAction(Arguments):
    kind: str = Field(max_length=64, description="Such as llm.completion or tool.call.")
    name: str = Field(max_length=256, description="The model or tool.")
    tags: list[Annotated[str, Field(max_length=64)]] | None = Field(None, max_length=10)


class Levels(Arguments):
    tenant: Level | None = None
    workspace: Level | None = None
    app: Level | None = None
    workflow: Level | None = None
    agent: Level | None = None
    toolset: Level | None = None


class BudgetSubject(Levels):
    """Whose budget. Levels left out come from the team's settings."""

    dimensions: dict[str, Annotated[str, Field(max_length=256)]] | None = Field(None, max_length=16)


class Metrics(Arguments):
    tokens_input: Count | None = None
    tokens_output: Count | None = None
    latency_ms: Count | None = None
    model_version: str | None = Field(None, max_length=128)
    custom: dict[str, Any] | None = None


class Listing(Levels):
    limit: int | None = Field(None, ge=1, le=200)
    cursor: str | None = Field(None, description="The nextCursor of the page before.")


class CheckBalance(Listing):
    include_children: bool | None = None


class ForTenant(Arguments):
    """No other level is filled in, so that none of the tenant's budgets is hidden."""

    tenant: Level


class ListReservations(Listing):
    status: Literal["ACTIVE", "COMMITTED", "RELEASED", "EXPIRED"] | None = None
    idempotency_key: str | None = Field(None, min_length=1, max_length=256)


class ForSubject(Arguments):
    idempotency_key: Key
    subject: BudgetSubject | None = None
    action: BudgetAction
    metadata: dict[str, Any] | None = None


class Decide(ForSubject):
    estimate: Amount


class Reserve(Decide):
    ttl_ms: int | None = Field(None, ge=1000, le=_DAY_MS)
    grace_period_ms: int | None = Field(None, ge=0, le=60_000)
    overage_policy: OveragePolicy | None = None
    dry_run: bool | None = None


class CreateEvent(ForSubject):
    actual: Amount
    overage_policy: OveragePolicy | None = None
    metrics: Metrics | None = None
    client_time_ms: Count | None = None


class ForReservation(Arguments):
    reservation_id: str = Field(min_length=1, max_length=128)


class Commit(ForReservation):
    idempotency_key: Key
    actual: Amount
    metrics: Metrics | None = None
    metadata: dict[str, Any] | None = None


class Release(ForReservation):
    idempotency_key: Key
    reason: str | None = Field(None, max_length=256)


class Extend(ForReservation):
    idempotency_key: Key
    extend_by_ms: int = Field(ge=1, le=_DAY_MS)
    metadata: dict[str, Any] | None = None


class SpendQuery(Arguments):
    session_id: str | None = Field(None, description="By default, the calling session.")
