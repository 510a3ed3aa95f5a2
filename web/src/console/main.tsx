// The console: write a rule, and watch it fire on a map.

import "../styles/theme.css";
import "../map/map.css";
import "./styles/controls.css";
import "./styles/forms.css";
import "./styles/layout.css";
import "./styles/panels.css";
import "./styles/editor.css";
import "./styles/stage.css";
import "./styles/inspector.css";
import { render } from "preact";
import { App } from "./pages/App";
import { startSession } from "./state/session";

startSession();
render(<App />, document.body.appendChild(document.createElement("div")));
