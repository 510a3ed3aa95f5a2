// The controls of a match's replay.

import { durationText, numberText, secondsOf } from "../format";
import type { Evidence } from "../state/evidence";
import type { Workspace } from "../state/workspace";
import { IconButton } from "../ui/controls";
import { Icon } from "../ui/Icon";

export function Replay({ space, evidence }: { space: Workspace; evidence: Evidence }) {
  const story = evidence.story.value;
  return (
    <>
      <div class="corner top-left">
        <button class="floating button" onClick={() => space.open(null)}>
          <Icon name="back" /> Back to the stream
        </button>
      </div>
      {story && story.last > story.first && story.events.length > 0 && (
        <Transport evidence={evidence} first={story.first} last={story.last} />
      )}
    </>
  );
}

function Transport({ evidence, first, last }: { evidence: Evidence; first: number; last: number }) {
  const [now, isPlaying, pace] = [evidence.now.value, evidence.isPlaying.value, evidence.pace()];
  const offset = now - secondsOf(evidence.alert.match.at);
  const size = Math.abs(offset);
  const text =
    size < 0.05
      ? "the alert"
      : `${size < 120 ? `${size.toFixed(1)} s` : durationText(size)} ${offset < 0 ? "before" : "after"}`;
  return (
    <div class="corner bottom-middle floating transport">
      <IconButton
        icon={isPlaying ? "pause" : "play"}
        label={isPlaying ? "Pause" : "Play"}
        onClick={() => (isPlaying ? evidence.pause() : evidence.play())}
      />
      <input
        type="range"
        aria-label="Moment of the replay"
        aria-valuetext={text}
        max={200}
        style={{ "--done": `${(100 * (now - first)) / (last - first)}%` }}
        value={(200 * (now - first)) / (last - first)}
        onInput={(event) =>
          evidence.seek(first + ((last - first) * event.currentTarget.valueAsNumber) / 200)
        }
      />
      <span class="number">{text}</span>
      {pace > 1 && <span class="muted">{numberText(pace)}×</span>}
    </div>
  );
}
