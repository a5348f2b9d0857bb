import * as explorer from "./explorer/index.js";
import * as oncall from "./oncall/index.js";
import { start } from "./shell/app.js";

start([oncall, explorer]);
