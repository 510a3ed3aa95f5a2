// Asks for a token.

import { useEffect, useRef } from "preact/hooks";
import { isSigningIn, signIn, signInFault } from "../state/session";
import { Fault, Form, textOf } from "../ui/controls";

export function SignIn() {
  // While a known token is tried, the form would only flash.
  const [isWanted, card] = [useRef(false), useRef<HTMLDivElement>(null)];
  isWanted.current ||= !isSigningIn.value;
  useEffect(() => card.current?.querySelector("input")?.focus(), [isWanted.current]);
  return (
    <main class="sign-in" hidden={!isWanted.current}>
      <div class="floating" ref={card}>
        <img src="console.svg" alt="" />
        <h1>Sign in to Wayside</h1>
        <p class="muted">Write a rule, and watch it fire on a map.</p>
        <Form
          action="Sign in"
          submit={(data) => signIn(textOf(data, "token"), data.has("lasting"))}
        >
          <label>
            Token
            <input name="token" type="password" required autocomplete="current-password" />
          </label>
          <label class="check">
            <input type="checkbox" name="lasting" /> Stay signed in on this device
          </label>
          <Fault text={signInFault.value} />
        </Form>
        <p class="muted note">
          The administrator's token is <code>WAYSIDE_ADMIN_TOKEN</code>, or was printed at the
          server's first start.
        </p>
      </div>
    </main>
  );
}
