// Users, their rights and their tokens.

import { useSignal } from "@preact/signals";
import { ask, get, path, request } from "../api/client";
import type { Role, User } from "../api/types";
import { attempt, confirm } from "../state/notices";
import { me, replaceToken } from "../state/session";
import {
  Copyable,
  Dialog,
  Fault,
  Form,
  IconButton,
  Table,
  textOf,
  useLoaded,
} from "../ui/controls";
import { Icon } from "../ui/Icon";

const ROLES: Record<Role, string> = {
  subscribe: "write rules, and see vehicles",
  send: "send events",
  administer: "manage streams and users",
};

export function Users() {
  const [changes, editing] = [useSignal(0), useSignal<{ user?: User } | null>(null)];
  const issued = useSignal<User | null>(null);
  const { value, fault } = useLoaded(
    (signal) => get<{ users: User[] }>("users", { signal }),
    [changes.value],
    10_000,
  );
  const done = (user?: User) => {
    [editing.value, issued.value] = [null, user?.token ? user : null];
    changes.value += 1;
  };
  const renew = async (name: string) => {
    if (
      !(await confirm(
        "Make a new token?",
        `The old token of \`${name}\` stops working at once.`,
        "Make a new token",
      ))
    )
      return;
    const user = await ask<User>("POST", path`users/${name}/token`);
    if (name === me.value?.name && user.token) replaceToken(user.token);
    done(user);
  };
  const remove = async (name: string) => {
    if (
      !(await confirm(
        "Remove this user?",
        `The subscriptions, files and matches of \`${name}\` go too.`,
        "Remove",
      ))
    )
      return;
    await request("DELETE", path`users/${name}`);
    done();
  };
  return (
    <div class="page">
      <header>
        <h2>Users</h2>
        <button class="button primary" onClick={() => (editing.value = {})}>
          <Icon name="plus" /> New user
        </button>
      </header>
      <Fault text={fault} />
      <div class="card">
        <Table heads={["Name", "Roles", "Streams", ""]}>
          {value?.users.map((user) => (
            <tr key={user.name}>
              <td>
                <b>{user.name}</b> {user.name === me.value?.name && <span class="muted">you</span>}
              </td>
              <td class="wraps">{user.roles.join(", ") || "none"}</td>
              <td class="wraps">
                {user.streams.includes("*") ? "all" : user.streams.join(", ") || "none"}
              </td>
              <td class="actions">
                <button class="button small" onClick={() => attempt(renew(user.name))}>
                  New token
                </button>
                <IconButton
                  icon="edit"
                  label={`Change ${user.name}`}
                  disabled={user.name === "admin"}
                  onClick={() => (editing.value = { user })}
                />
                <IconButton
                  icon="trash"
                  label={`Remove ${user.name}`}
                  disabled={user.name === "admin"}
                  onClick={() => attempt(remove(user.name))}
                />
              </td>
            </tr>
          ))}
        </Table>
      </div>
      {editing.value && <UserDialog user={editing.value.user} done={done} />}
      {issued.value && <TokenDialog user={issued.value} onClose={() => (issued.value = null)} />}
    </div>
  );
}

function UserDialog({ user, done }: { user?: User; done: (user?: User) => void }) {
  const submit = async (data: FormData) => {
    const name = user?.name ?? textOf(data, "name");
    const { users } = await get<{ users: User[] }>("users");
    if (!user && users.some((it) => it.name === name))
      throw new Error(`\`${name}\` is already a user`);
    const rights = {
      roles: data.getAll("roles"),
      streams: textOf(data, "streams")
        .split(/[\s,]+/)
        .filter(Boolean),
    };
    done(await ask<User>("PUT", path`users/${name}`, { body: JSON.stringify(rights) }));
  };
  return (
    <Dialog title={user ? `Rights of ${user.name}` : "New user"} onClose={() => done()}>
      <Form action={user ? "Save" : "Make the user"} submit={submit}>
        {!user && (
          <label>
            Name
            <input name="name" required pattern="[^.].*" autocomplete="off" />
          </label>
        )}
        <fieldset>
          <legend>Roles</legend>
          {Object.entries(ROLES).map(([role, meaning]) => (
            <label class="check">
              <input
                type="checkbox"
                name="roles"
                value={role}
                defaultChecked={(user?.roles ?? ["subscribe"]).some((it) => it === role)}
              />
              {role} <span class="muted">{meaning}</span>
            </label>
          ))}
        </fieldset>
        <label>
          Streams, with commas between them, or * for all
          <input name="streams" defaultValue={user?.streams.join(", ") ?? "*"} autocomplete="off" />
        </label>
      </Form>
    </Dialog>
  );
}

function TokenDialog({ user: { name, token = "" }, onClose }: { user: User; onClose: () => void }) {
  return (
    <Dialog title={`Token of ${name}`} onClose={onClose}>
      <div class="form">
        <p>It is shown only this once, since the server keeps just its hash.</p>
        <Copyable text={token} what="the token" />
        <p>This link signs in with it.</p>
        <Copyable text={`${location.origin}${location.pathname}#token=${token}`} what="the link" />
      </div>
    </Dialog>
  );
}
