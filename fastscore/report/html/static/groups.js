// The picker that switches a page from one release to another. A page's own script may listen to it too.
"use strict";

const choices = document.querySelectorAll("template.choice");

fillPicker("group", [...byId("group").options].map((option) => option.textContent), (index) => {
  byId("chosen").replaceChildren(choices[index].content.cloneNode(true));
});
for (const button of document.querySelectorAll("#groups [data-choice]")) {
  button.onclick = () => {
    pick("group", Number(button.dataset.choice));
    byId("chosen").scrollIntoView({ behavior: "smooth" });
  };
}
