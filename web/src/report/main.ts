// The page that `wayside run --report` writes.

import "../styles/theme.css";
import { MapView } from "../map/view";

new MapView(document.body.appendChild(document.createElement("div")), "degrees");
