// Point each install command at the wheel that this copy of the site serves.
import { all, inSite } from "./elements.js";

const WHEEL = /"(hfrl_lib-[\w.]+-py3-none-any\.whl)(\[\w+\])"/g;

for (const listing of all("article pre")) {
  const text = listing.textContent.replace(WHEEL, (_, file, extra) => `"hfrl-lib${extra} @ ${inSite(`_static/${file}`)}"`);
  if (text === listing.textContent) continue;
  listing.textContent = text;
  listing.style.whiteSpace = "pre-wrap";
}
