// The page that `wayside run --report` writes.

import "../styles/theme.css";
import "../map/map.css";
import "../console/styles/controls.css";
import "../console/styles/forms.css";
import "./page.css";
import "./parts.css";
import { showPage } from "./Page";

showPage();
