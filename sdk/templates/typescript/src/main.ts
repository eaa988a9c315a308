import { component } from "../sdk/component.js";
import { provider } from "./provider.js";

export const lifecycle = component(provider);
