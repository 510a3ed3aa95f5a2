// The user's uploads: zones, tables and the basemap.

import { useSignal } from "@preact/signals";
import { causeOf, path, request } from "../api/client";
import { download } from "../export";
import { bytesText } from "../format";
import { confirm } from "../state/notices";
import { BASEMAP, type Workspace } from "../state/workspace";
import { Dialog, Empty, Fault, FileButton, IconButton, Table } from "../ui/controls";

export function Files({ space }: { space: Workspace }) {
  const [uploads, fault] = [space.uploads.value, useSignal<string | null>(null)];
  const close = () => (space.dialog.value = null);
  /** A notice would be hidden behind the dialog. */
  const guard = async (work: Promise<unknown>) => {
    fault.value = null;
    await work
      .then(() => space.loadUploads())
      .catch((error: unknown) => (fault.value = causeOf(error)));
  };
  const upload = async (file: File) => {
    const name = file.name.replaceAll(/[^\p{L}\p{N}._@-]/gu, "_");
    const warning = `Subscriptions keep the old \`${name}\` until they are saved again.`;
    if (
      uploads.some((it) => it.name === name) &&
      !(await confirm("Replace this file?", warning, "Replace"))
    )
      return;
    await request("PUT", path`uploads/${name}`, { body: file });
  };
  const remove = async (name: string) => {
    const warning = `Subscriptions that use \`${name}\` go on.`;
    if (await confirm("Remove this file?", warning, "Remove"))
      await request("DELETE", path`uploads/${name}`);
  };
  const save = async (name: string) =>
    download(name, await (await request("GET", path`uploads/${name}`)).blob());
  const declare = (name: string) => {
    close();
    const draft = space.write();
    const layer = draft.freeName("layer");
    draft.declare(
      `zones ${layer} from "${name}"`,
      `rule entered\n  each v, z: ${layer}\n  when v(enters z)\n`,
    );
  };
  return (
    <Dialog title="Your files" onClose={close}>
      {uploads.length === 0 ? (
        <Empty title="No files yet">
          <p>
            Upload zones as GeoJSON or CSV, tables as CSV, or a GTFS archive, and name them in
            rules.
          </p>
        </Empty>
      ) : (
        <Table heads={["Name", "Size", ""]}>
          {uploads.map(({ name, bytes }) => (
            <tr key={name}>
              <td class="wraps">{name}</td>
              <td class="muted">{bytesText(bytes)}</td>
              <td class="actions">
                {name !== BASEMAP && (
                  <button class="button small" onClick={() => declare(name)}>
                    Use as zones
                  </button>
                )}
                <IconButton
                  icon="download"
                  label={`Download ${name}`}
                  onClick={() => void guard(save(name))}
                />
                <IconButton
                  icon="trash"
                  label={`Remove ${name}`}
                  onClick={() => void guard(remove(name))}
                />
              </td>
            </tr>
          ))}
        </Table>
      )}
      <Fault text={fault.value} />
      <footer class="bar">
        <p class="muted spring">
          <code>{BASEMAP}</code> is drawn beneath the map.
        </p>
        <FileButton take={(file) => guard(upload(file))}>Upload</FileButton>
      </footer>
    </Dialog>
  );
}
