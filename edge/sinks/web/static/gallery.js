// Thumbnails, and the dialog that enlarges one.
//
// A photo is { key, title, note, small, large, video, actions }. An action is { title, icon, danger, act },
// and its photo leaves the dialog if `act` gives true.

import { oneAtATime } from "./acts.js";
import { $, icon, make, showEach } from "./dom.js";

let photos = [];
let index = 0;

function show(wanted) {
  if (!photos.length) return $("viewer").close();
  index = (wanted + photos.length) % photos.length;
  const { title, note = "", large, video, actions = [] } = photos[index];
  $("viewer-title").textContent = title;
  $("viewer-note").textContent = note;
  $("viewer-place").textContent = `${index + 1} of ${photos.length}`;
  $("viewer-previous").disabled = $("viewer-next").disabled = photos.length < 2;
  $("viewer-media").replaceChildren(
    video ? make("video", { src: video, poster: large ?? "", controls: true, autoplay: true, muted: true, playsInline: true }) : make("img", { src: large, alt: title }),
  );
  const button = (action) => make("button", { className: action.danger ? "danger" : "" }, icon(action.icon), action.title);
  showEach($("viewer-actions"), actions, (action) => action.title, button, (element, { act }) => (element.onclick = () => perform(act)));
}

const perform = oneAtATime(async (act) => {
  const photo = photos[index];
  if (!(await act())) return;
  photos = photos.filter((each) => each !== photo);
  show(Math.min(index, photos.length - 1));
});

export function enlarge(all, key) {
  photos = all;
  show(all.findIndex((photo) => photo.key === key));
  $("viewer").showModal();
}

$("viewer-previous").onclick = () => show(index - 1);
$("viewer-next").onclick = () => show(index + 1);
$("viewer").onclose = () => $("viewer-media").replaceChildren();
$("viewer").onkeydown = ({ key, target }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && target.tagName !== "VIDEO") show(index + step);
};

// It fills `places`. If there are more photos than that, the last place is a button that calls `more`.
export function showThumbnails(parent, all, places, more, count = all.length) {
  const shown = count > places ? [...all.slice(0, places - 1), { key: "" }] : all;
  const create = ({ key, small }) => make("button", {}, key && make("img", { loading: "lazy", alt: "", src: small }));
  showEach(parent, shown, ({ key }) => key, create, (button, photo) => {
    button.onclick = photo.key ? () => enlarge(all, photo.key) : more;
    if (!photo.key) button.textContent = `+${count - places + 1}`;
    button.setAttribute("aria-label", photo.key ? `Enlarge ${photo.title}, ${all.indexOf(photo) + 1} of ${count}` : `${button.textContent} more`);
  });
}
