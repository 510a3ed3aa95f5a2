// Asks why a rule did or did not match an agent at a time, and shows each condition's values.

import { useSignal } from "@preact/signals";
import { ask, get, path } from "../api/client";
import { inTurn } from "../api/repeat";
import type { Checked, Subscription, Time, Value } from "../api/types";
import { timeText, valueText } from "../format";
import type { Workspace } from "../state/workspace";
import { Badge, Empty, Form, Prose, Table, textOf, useLoaded } from "../ui/controls";

const SUGGESTED_IDS = 500;

interface Judged {
  text: string;
  holds: boolean | null;
  values: { name: string; value: Value; unit?: string; missing?: string }[];
  note?: string;
}

interface Answer {
  rule: string;
  agent: string;
  outcome: string;
  reason: string;
  step: number | null;
  steps: {
    step: number;
    reached: boolean;
    time: Time;
    subjects: Record<string, string>;
    conditions: Judged[];
  }[];
  conditions: Judged[];
  nearest_match: { at: Time } | null;
  source: Answer | null;
}

export function Why({
  space,
  subscription: { name },
}: {
  space: Workspace;
  subscription: Subscription;
}) {
  const [answer, own] = [useSignal<Answer | null>(null), space.subscriptions.pathOf(name)];
  const { value: checked } = useLoaded(
    async (signal) => {
      const { text: body } = await get<Subscription>(own, { signal });
      return ask<Checked>("POST", path`streams/${space.name}/check`, { body, signal });
    },
    [name],
  );
  const submit = async (data: FormData) => {
    const agent = textOf(data, "agent");
    const latest = space.fleet.seen.peek()?.get(agent)?.vehicle.time;
    const query = { rule: textOf(data, "rule") || null, agent, at: textOf(data, "at") || latest };
    answer.value = await inTurn(() => get<Answer>(`${own}/why`, { query }));
  };
  const ids = [...(space.fleet.seen.peek()?.keys() ?? [])].slice(0, SUGGESTED_IDS);
  return (
    <div class="why scrolls">
      <Form action="Ask" submit={submit}>
        <label>
          Rule
          <select name="rule">
            {checked?.rules.map((it) => (
              <option>{it}</option>
            ))}
          </select>
        </label>
        <label>
          Agent
          <input name="agent" required list="agents" autocomplete="off" />
        </label>
        <label>
          Time, or none for its latest report
          <input
            name="at"
            placeholder={String(space.stream.peek()?.health.seal ?? "")}
            autocomplete="off"
          />
        </label>
      </Form>
      <datalist id="agents">
        {ids.map((it) => (
          <option value={it} />
        ))}
      </datalist>
      <div aria-live="polite">
        {answer.value ? (
          <Explanation answer={answer.value} />
        ) : (
          <Empty title="Name an agent">
            <p>
              You get each condition with the values that it saw, and the step at which the attempt
              ended.
            </p>
          </Empty>
        )}
      </div>
    </div>
  );
}

function Explanation({ answer }: { answer: Answer }) {
  const isMatched = answer.outcome === "matched";
  return (
    <>
      <div class="outcome">
        <h3>
          <code>{answer.rule}</code> {isMatched ? "matched" : "did not match"}{" "}
          <code>{answer.agent}</code>
        </h3>
        <p>
          <Prose text={answer.reason} />
        </p>
        {answer.nearest_match && (
          <p class="muted">Its nearest match is at {timeText(answer.nearest_match.at)}.</p>
        )}
      </div>
      {answer.steps.map(({ step, reached, time, subjects, conditions }) => (
        <section class="card">
          <header class="bar">
            <h3>
              Step {step}{" "}
              <span class="muted">
                at {timeText(time)},{" "}
                {Object.entries(subjects)
                  .map((it) => it.join(" = "))
                  .join(", ")}
              </span>
            </h3>
            {!reached && <Badge tone="muted">Not reached</Badge>}
            {step === answer.step && !isMatched && <Badge tone="warn">It ended here</Badge>}
          </header>
          <Conditions conditions={conditions} />
        </section>
      ))}
      {answer.conditions.length > 0 && (
        <section class="card">
          <Conditions conditions={answer.conditions} />
        </section>
      )}
      {answer.source && <Explanation answer={answer.source} />}
    </>
  );
}

function Conditions({ conditions }: { conditions: Judged[] }) {
  const spelt = ({ name, value, unit = "", missing }: Judged["values"][number]) =>
    missing ? `${name} is missing: ${missing}` : `${name} = ${valueText(value)} ${unit}`.trim();
  if (conditions.length === 0) return null;
  return (
    <Table heads={["Holds", "Condition", "Saw"]}>
      {conditions.map(({ holds, text, values, note }) => (
        <tr>
          <td>
            {holds === null ? (
              <Badge tone="warn">Unknown</Badge>
            ) : (
              <Badge tone={holds ? "good" : "bad"}>{holds ? "Yes" : "No"}</Badge>
            )}
          </td>
          <td class="wraps">
            <code>{text}</code>
          </td>
          <td class="wraps">
            {[...values.map(spelt), ...(note ? [note] : [])].map((it) => (
              <div>
                <Prose text={it} />
              </div>
            ))}
          </td>
        </tr>
      ))}
    </Table>
  );
}
