import { render } from "preact";
import { App } from "./app.tsx";
import { follow } from "./stream.ts";

follow((state) => render(<App state={state} />, document.body));
