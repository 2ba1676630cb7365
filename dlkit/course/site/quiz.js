// "Test yourself". quiz.py has drawn the variants and written them as HTML, so this only asks.
(() => {
  "use strict";
  const quiz = document.querySelector(".quiz");
  const unseen = []; // for each question, the variants that this reader has not had yet
  let answered = 0;
  let correct = 0;

  function add(parent, tag, className = "", html = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), { className, innerHTML: html }));
  }

  async function typeset(element) {
    await window.MathJax?.startup?.promise;
    await window.MathJax?.typesetPromise?.([element]);
  }

  function nextVariant(number) {
    if (!unseen[number]?.length) unseen[number] = [...window.QUESTIONS[number]];
    return unseen[number].splice(Math.floor(Math.random() * unseen[number].length), 1)[0];
  }

  function ask(number) {
    const variant = nextVariant(number);
    const count = window.QUESTIONS.length;
    window.MathJax?.typesetClear?.([quiz]);
    quiz.replaceChildren();
    const heading = add(quiz, "p", "eyebrow", t`Question ${number + 1} of ${count}`);
    add(quiz, "div", "quiz-ask", variant.ask);
    const choices = add(quiz, "div", "quiz-choices");
    const verdict = add(quiz, "p", "quiz-verdict");
    verdict.setAttribute("role", "status");
    const solution = add(quiz, "div", "quiz-solution");
    const ways = add(quiz, "div", "quiz-ways");
    const last = number + 1 === count;
    add(ways, "button", "quiz-main", last ? t`Start again` : t`Next question`).onclick = () => ask(last ? 0 : number + 1);
    add(ways, "button", "", t`New numbers`).onclick = () => ask(number);
    const score = add(ways, "span");
    const showScore = () => (score.textContent = answered ? t`${correct} of ${answered} right` : "");

    function choose(chosen) {
      if (verdict.textContent) return;
      const [, right, mistake] = variant.choices[chosen];
      answered += 1;
      correct += right;
      variant.choices.forEach(([, isRight], i) => {
        const button = choices.children[i];
        button.setAttribute("aria-disabled", "true"); // `disabled` would lose the keyboard's place
        if (isRight || i === chosen) {
          button.classList.add(isRight ? "right" : "wrong");
          add(button, "small", "", isRight ? t`✓ Right answer` : t`✗ Your answer`);
        }
      });
      verdict.innerHTML = right ? t`<strong>Right.</strong>` : t`<strong>Not quite.</strong> ${mistake}`;
      add(solution, "p", "eyebrow", t`Worked solution`);
      const steps = add(solution, "ol");
      for (const step of variant.steps) add(steps, "li", "", step);
      showScore();
      typeset(quiz);
    }

    variant.choices.forEach(([text], i) => (add(choices, "button", "", `<span>${text}</span>`).onclick = () => choose(i)));
    showScore();
    heading.tabIndex = -1;
    heading.focus({ preventScroll: true });
    heading.scrollIntoView({ block: "nearest" });
    typeset(quiz);
  }

  quiz.querySelector("button").onclick = () => {
    const script = Object.assign(document.createElement("script"), { src: quiz.dataset.questions });
    script.onload = () => ask(0);
    script.onerror = () => (quiz.querySelector("[role=alert]").textContent = t`The questions did not load. Try again.`);
    document.head.append(script);
  };
})();
