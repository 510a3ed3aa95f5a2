// Making a stream, changing its settings, and sending it a file.

import { ask, path, request } from "../api/client";
import type { Stream } from "../api/types";
import { countText, plural } from "../format";
import { tell } from "../state/notices";
import { loadStreams, streams } from "../state/session";
import { Dialog, FileButton, Form, textOf } from "../ui/controls";

const SET_ASIDE = ["late", "future", "unreadable", "garbled"] as const;
type Outcome = Record<"accepted" | (typeof SET_ASIDE)[number], number> & { repeat: boolean };

export function StreamDialog({ stream, onClose }: { stream?: Stream; onClose: () => void }) {
  const submit = async (data: FormData) => {
    const name = stream?.name ?? textOf(data, "name");
    if (!stream && streams.value?.some((it) => it.name === name))
      throw new Error(`\`${name}\` is already a stream`);
    const settings = {
      ...(stream?.settings ?? { clock: textOf(data, "clock") }),
      lateness: textOf(data, "lateness"),
      outage_after: textOf(data, "outage_after"),
    };
    await request("PUT", path`streams/${name}`, { body: JSON.stringify(settings) });
    await loadStreams();
    onClose();
  };
  return (
    <Dialog title={stream ? `Settings of ${stream.name}` : "New stream"} onClose={onClose}>
      <Form action={stream ? "Save" : "Make the stream"} submit={submit}>
        {!stream && (
          <>
            <label>
              Name
              <input name="name" required pattern="[^.].*" autocomplete="off" />
            </label>
            <label>
              Clock
              <select name="clock">
                <option value="live">Live: time follows the wall clock</option>
                <option value="recorded">Recorded: time follows the events, as in a file</option>
              </select>
            </label>
          </>
        )}
        <label>
          How long to wait for events that are out of order
          <input name="lateness" required defaultValue={stream?.settings.lateness ?? "2 s"} />
        </label>
        <label>
          How long a live feed may send nothing before it shows as silent
          <input
            name="outage_after"
            required
            defaultValue={stream?.settings.outage_after ?? "1 min"}
          />
        </label>
      </Form>
    </Dialog>
  );
}

export function SendFile({ stream: { name, settings } }: { stream: Stream }) {
  const send = async (file: File) => {
    const outcome = await ask<Outcome>("POST", path`streams/${name}/events`, { body: file });
    // Or the file's last moments would wait for events that may never come.
    if (settings.clock === "recorded" && outcome.accepted > 0)
      await request("POST", path`streams/${name}/seal`);
    const aside = SET_ASIDE.filter((it) => outcome[it] > 0).map(
      (it) => `${countText(outcome[it])} ${it}`,
    );
    const taken = `\`${name}\` took ${plural(outcome.accepted, "event")}.`;
    if (outcome.repeat) tell("These events came lately, so nothing was added.");
    else if (aside.length === 0) tell(taken);
    else tell(`${taken} Set aside: ${aside.join(", ")}. The page Streams says why.`, true);
    await loadStreams();
  };
  return <FileButton take={send}>Send a file</FileButton>;
}
