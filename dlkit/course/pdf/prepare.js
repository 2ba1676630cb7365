// Leave only a page's text, with everything opened and loaded. Give its headings, as [id, words].
async ([first, instead]) => {
  await window.MathJax?.startup?.promise;
  const article = document.querySelector("article.bd-article");
  if (instead) article.innerHTML = instead;
  document.body.replaceChildren(article);
  article.querySelectorAll(".live, .headerlink, #test-yourself, .in-dark, details.hide > summary").forEach((node) => node.remove());
  article.querySelectorAll(".live-awake").forEach((figure) => figure.classList.remove("live-awake"));
  article.querySelectorAll("details").forEach((box) => (box.open = true));
  article.querySelectorAll(".predict summary").forEach((label) => (label.textContent = "Answer"));

  const words = (heading) => heading.textContent.replace(/[ \n]+/g, " ").trim();
  const headings = [...article.querySelectorAll("section > :is(h1, h2)")].map((h) => [h.parentNode.id, words(h)]);
  if (!instead) {
    const style = document.head.appendChild(document.createElement("style"));
    style.textContent = `
      @page { @top-left { content: ${JSON.stringify(headings[0][1])} } @top-right { content: counter(page) } }
      @page :first { counter-set: page ${first}; @top-left { content: "" } }`;
  }

  // A section may begin on the page before its heading, so links go to the heading.
  for (const heading of article.querySelectorAll("section > :is(h2, h3)")) {
    heading.id = heading.parentNode.id;
    heading.parentNode.removeAttribute("id");
  }
  // Chromium records where an id falls only if the same page links to it.
  const links = [...article.querySelectorAll("[id]")].map(({ id }) => Object.assign(document.createElement("a"), { href: `#${id}` }));
  article.prepend(...links);

  await Promise.all([...article.querySelectorAll("img")].map((image) => ((image.loading = "eager"), image.decode())));
  await document.fonts.ready;
  article.querySelectorAll("mjx-container[display]").forEach(fit); // see book.js
  return headings;
}
